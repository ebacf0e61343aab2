package provider

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// decode reads a configuration, plan or state with its unknown values as
// null, so that models can be plain structs. attributes.known tells them apart.
func decode[Model any, Source tfsdk.Config | tfsdk.Plan | tfsdk.State](ctx context.Context, source Source, diags *diag.Diagnostics) *Model {
	data := tfsdk.State(source)
	if !data.Raw.IsFullyKnown() {
		data.Raw = replaceUnknown(data.Raw, func(_ *tftypes.AttributePath, unknown tftypes.Value) tftypes.Value {
			return tftypes.NewValue(unknown.Type(), nil)
		})
	}
	model := new(Model)
	diags.Append(data.Get(ctx, model)...)
	return model
}

func replaceUnknown(value tftypes.Value, with func(*tftypes.AttributePath, tftypes.Value) tftypes.Value) tftypes.Value {
	// Only the callback can fail, and it does not.
	replaced, _ := tftypes.Transform(value, func(path *tftypes.AttributePath, value tftypes.Value) (tftypes.Value, error) {
		if !value.IsKnown() {
			return with(path, value), nil
		}
		return value, nil
	})
	return replaced
}

// attributes are an object's top-level values. Setting them here and
// rebuilding the object once is much cheaper than the framework's SetAttribute.
type attributes map[string]tftypes.Value

func attributesOf(object tftypes.Value) attributes {
	var fields map[string]tftypes.Value
	_ = object.As(&fields) // A null or unknown object has none.
	return maps.Clone(fields)
}

func (a attributes) object(like tftypes.Value) tftypes.Value {
	return tftypes.NewValue(like.Type(), map[string]tftypes.Value(a))
}

func (a attributes) known(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !a[name].IsFullyKnown() })
}

func (a attributes) differ(other attributes, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return !a[name].Equal(other[name]) })
}

func (a attributes) set(name string, value attr.Value) {
	raw, err := value.ToTerraformValue(context.Background())
	if err != nil {
		panic(err) // Only a value that contradicts its own type fails.
	}
	a[name] = raw
}

func (a attributes) setUnknown(names ...string) {
	for _, name := range names {
		a[name] = tftypes.NewValue(a[name].Type(), tftypes.UnknownValue)
	}
}

func (a attributes) setNull(names ...string) {
	for _, name := range names {
		a[name] = tftypes.NewValue(a[name].Type(), nil)
	}
}

func (a attributes) copyFrom(other attributes, names ...string) {
	for _, name := range names {
		a[name] = other[name]
	}
}

// texts leaves out nulls.
func texts(list []types.String) []string {
	var result []string
	for _, item := range list {
		if !item.IsNull() {
			result = append(result, item.ValueString())
		}
	}
	return result
}

// textMap leaves out nulls.
func textMap(values map[string]types.String) map[string]string {
	result := map[string]string{}
	for key, value := range values {
		if !value.IsNull() {
			result[key] = value.ValueString()
		}
	}
	return result
}

// present leaves out nulls.
func present[T any](list []*T) []*T {
	return slices.DeleteFunc(slices.Clone(list), func(item *T) bool { return item == nil })
}

func boolOr(value types.Bool, otherwise bool) bool {
	if value.IsNull() {
		return otherwise
	}
	return value.ValueBool()
}

// secondsOr caps at a century, which cannot overflow.
func secondsOr(value types.Int64, otherwise int64) time.Duration {
	if !value.IsNull() {
		otherwise = value.ValueInt64()
	}
	return time.Duration(min(otherwise, 100*365*24*3600)) * time.Second
}

func textList(items []string) types.List {
	elements := make([]attr.Value, len(items))
	for i, item := range items {
		elements[i] = types.StringValue(item)
	}
	return types.ListValueMust(types.StringType, elements)
}

func textMapValue(items map[string]string) types.Map {
	if items == nil {
		return types.MapNull(types.StringType)
	}
	elements := map[string]attr.Value{}
	for key, item := range items {
		elements[key] = types.StringValue(item)
	}
	return types.MapValueMust(types.StringType, elements)
}

func objectValue(fields map[string]attr.Value) types.Object {
	fieldTypes := map[string]attr.Type{}
	for name, field := range fields {
		fieldTypes[name] = field.Type(context.Background())
	}
	return types.ObjectValueMust(fieldTypes, fields)
}

func objectList[T any](items []T, convert func(T) types.Object) types.List {
	elements := make([]attr.Value, len(items))
	for i, item := range items {
		elements[i] = convert(item)
	}
	var zero T
	return types.ListValueMust(convert(zero).Type(context.Background()), elements)
}
