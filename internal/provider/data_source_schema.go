package provider

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	resourceschema "github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

// forDataSource restates the resource's attributes, so that each is described
// once. A data source has no stored defaults and no write-only arguments.
func forDataSource(attributes map[string]resourceschema.Attribute) map[string]schema.Attribute {
	converted := map[string]schema.Attribute{}
	for name, attribute := range attributes {
		required, optional, sensitive := attribute.IsRequired(), attribute.IsOptional(), attribute.IsSensitive()
		computed, description := attribute.IsComputed() && !optional, attribute.GetMarkdownDescription()
		switch a := attribute.(type) {
		case resourceschema.StringAttribute:
			converted[name] = schema.StringAttribute{
				Required: required, Optional: optional, Computed: computed, Sensitive: sensitive, MarkdownDescription: description, Validators: a.Validators,
			}
		case resourceschema.BoolAttribute:
			converted[name] = schema.BoolAttribute{Optional: optional, Computed: computed, MarkdownDescription: description}
		case resourceschema.Int64Attribute:
			converted[name] = schema.Int64Attribute{Optional: optional, Computed: computed, MarkdownDescription: description, Validators: a.Validators}
		case resourceschema.ListAttribute:
			converted[name] = schema.ListAttribute{Required: required, Optional: optional, ElementType: a.ElementType, MarkdownDescription: description}
		case resourceschema.SingleNestedAttribute:
			converted[name] = schema.SingleNestedAttribute{Optional: optional, Computed: computed, MarkdownDescription: description, Attributes: forDataSource(a.Attributes)}
		case resourceschema.ListNestedAttribute:
			converted[name] = schema.ListNestedAttribute{
				Optional: optional, Computed: computed, MarkdownDescription: description,
				NestedObject: schema.NestedAttributeObject{Attributes: forDataSource(a.NestedObject.Attributes)},
			}
		default:
			panic(fmt.Sprintf("%s: forDataSource has no case for %T", name, attribute))
		}
	}
	return converted
}

// filledIn lets a read give an optional argument its value.
func filledIn(attribute schema.Attribute) schema.StringAttribute {
	text := attribute.(schema.StringAttribute)
	text.Computed = true
	return text
}
