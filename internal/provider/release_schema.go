package provider

import (
	"context"
	"fmt"
	"maps"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform.local/terraform-provider-helm/internal/values"
)

// schemaVersion is hashicorp/helm's. A higher one would stop users from going back to it.
const schemaVersion = 2

// Our own arguments have no stored default, or they would plan an update of every migrated release.

func optionalBool(description, otherwise string) schema.BoolAttribute {
	return schema.BoolAttribute{Optional: true, MarkdownDescription: fmt.Sprintf("%s Defaults to %s.", description, otherwise)}
}

func optionalText(description, otherwise string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Validators: validators, MarkdownDescription: fmt.Sprintf("%s Defaults to %s.", description, otherwise)}
}

func optionalCount(description string, otherwise int64) schema.Int64Attribute {
	return schema.Int64Attribute{
		Optional: true, Validators: []validator.Int64{int64validator.AtLeast(0)},
		MarkdownDescription: fmt.Sprintf("%s Defaults to `%d`.", description, otherwise),
	}
}

func storedCount(description string, otherwise int64) schema.Int64Attribute {
	attribute := optionalCount(description, otherwise)
	// As in hashicorp/helm, a negative number is accepted. It means what zero does.
	attribute.Computed, attribute.Default, attribute.Validators = true, int64default.StaticInt64(otherwise), nil
	return attribute
}

func optionalTexts(description string) schema.ListAttribute {
	return schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description + " Defaults to none."}
}

func optionalList(description string, fields map[string]schema.Attribute) schema.ListNestedAttribute {
	return schema.ListNestedAttribute{Optional: true, MarkdownDescription: description + " Defaults to none.", NestedObject: schema.NestedAttributeObject{Attributes: fields}}
}

func computedText(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

// chartAttributes are shared with the data sources.
func chartAttributes() map[string]schema.Attribute {
	namespace := optionalText("The release's namespace.", "`HELM_NAMESPACE`, or else `default`", validNamespace)
	namespace.Computed, namespace.Default = true, stringdefault.StaticString(defaultNamespace())
	version := optionalText("A version, or a range that resolves to its newest match at each plan. It stays as written; see `metadata.version`.",
		"the newest, looked up when the release is installed and whenever its values or its source change", validVersion)
	version.Computed = true
	description := optionalText("The revision's description.", "Helm's")
	description.Computed = true
	password := optionalText("Password for the repository or registry.", "none")
	password.Sensitive = true

	attributes := map[string]schema.Attribute{
		"name":      schema.StringAttribute{Required: true, MarkdownDescription: "The release's name.", Validators: []validator.String{validName}},
		"namespace": namespace,
		"chart": schema.StringAttribute{
			Required: true, Validators: []validator.String{stringvalidator.LengthAtLeast(1)},
			MarkdownDescription: "A name in `repository`, a folder, an archive, a URL, an `oci://` reference, or `repository/name`.",
		},
		"repository":             optionalText("A repository's URL or name, an `oci://` path, or a folder.", "none"),
		"version":                version,
		"description":            description,
		"devel":                  optionalBool("With no `version`, let the newest be a pre-release.", "`false`"),
		"repository_username":    optionalText("User for the repository or registry.", "none"),
		"repository_password":    password,
		"repository_ca_file":     optionalText("File of the authority that signed the repository's certificate.", "the system's"),
		"repository_cert_file":   optionalText("File of a client certificate for the repository.", "none"),
		"repository_key_file":    optionalText("File of that certificate's key.", "none"),
		"keyring":                optionalText("File of public keys for `verify`.", "`~/.gnupg/pubring.gpg`"),
		"skip_schema_validation": optionalBool("Do not check the values against the chart's `values.schema.json`.", "`false`"),
		"timeout":                storedCount("Seconds allowed for each wait and each hook. The removals of a destroy share one. `0` is no limit.", defaultTimeout),
		"postrender": schema.SingleNestedAttribute{
			Optional: true, MarkdownDescription: "A program that rewrites the manifest, from standard input to standard output. Defaults to none.",
			Attributes: map[string]schema.Attribute{
				"binary_path": schema.StringAttribute{Required: true, MarkdownDescription: "The program."},
				"args":        optionalTexts("Its arguments."),
			},
		},
		"id": computedText("The release's name."),
	}
	maps.Copy(attributes, valueAttributes())
	maps.Copy(attributes, chartSwitches.attributes())
	return attributes
}

func valueAttributes() map[string]schema.Attribute {
	name := schema.StringAttribute{Required: true, MarkdownDescription: "The path, as in `--set`: `a.b[0].c`."}
	kind := optionalText("`auto` reads numbers, booleans and `null` as `--set` does, `string` keeps them text, "+
		"and `literal` reads the whole value as one YAML value, commas included.", "`auto`",
		stringvalidator.OneOf("", values.TypeAuto, values.TypeString, values.TypeLiteral))
	secret := schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: "The value."}

	storedKind := kind
	storedKind.Computed, storedKind.Default = true, stringdefault.StaticString("")
	writeOnly := func(attribute schema.StringAttribute) schema.StringAttribute {
		attribute.WriteOnly = true
		return attribute
	}
	setWO := optionalList("Like `set_sensitive`, and applied after it, but never stored in state. Sent on every upgrade.",
		map[string]schema.Attribute{"name": writeOnly(name), "type": writeOnly(kind), "value": writeOnly(secret)})
	setWO.WriteOnly = true

	return map[string]schema.Attribute{
		"values": optionalTexts("YAML documents, each merged over the one before, as with `--values`."),
		"set": optionalList("Single values, applied after `values`.",
			map[string]schema.Attribute{"name": name, "type": storedKind, "value": optionalText("The value.", "the empty string")}),
		"set_list": optionalList("Lists, applied after `set`.", map[string]schema.Attribute{
			"name": name, "value": schema.ListAttribute{Required: true, ElementType: types.StringType, MarkdownDescription: "The items."},
		}),
		"set_sensitive": optionalList("Like `set`, applied after `set_list`, and masked in plans, diagnostics and logs.",
			map[string]schema.Attribute{"name": name, "type": kind, "value": secret}),
		"set_wo": setWO,
	}
}

func selectorFields(more map[string]schema.Attribute) map[string]schema.Attribute {
	fields := map[string]schema.Attribute{
		"kind":      schema.StringAttribute{Required: true, MarkdownDescription: "The kind, such as `Deployment`."},
		"group":     optionalText("The API group; `\"\"` is the core one.", "any"),
		"namespace": optionalText("The namespace.", "any"),
		"name":      optionalText("The name.", "any"),
	}
	maps.Copy(fields, more)
	return fields
}

func objectsAttribute(description string, more map[string]schema.Attribute) schema.Attribute {
	more["api_version"], more["kind"] = computedText("The object's API version."), computedText("Its kind.")
	more["namespace"], more["name"] = computedText("Its namespace, or `\"\"`."), computedText("Its name.")
	return schema.ListNestedAttribute{Computed: true, MarkdownDescription: description, NestedObject: schema.NestedAttributeObject{Attributes: more}}
}

// observedAttributes are those of observedModel.
func observedAttributes() map[string]schema.Attribute {
	sensitive := func(description string) schema.StringAttribute {
		return schema.StringAttribute{Computed: true, Sensitive: true, MarkdownDescription: description}
	}
	return map[string]schema.Attribute{
		"wait_ready": optionalBool("Return only when every object is ready, custom resources and Jobs included, whatever `wait` says.", "`false`"),
		"readiness": schema.SingleNestedAttribute{
			Optional: true, MarkdownDescription: "Changes to what counts as ready. Defaults to the built-in rules.",
			Attributes: map[string]schema.Attribute{
				"checks": optionalList("Rules that replace the built-in one. The first that selects an object applies.", selectorFields(map[string]schema.Attribute{
					"ready": schema.StringAttribute{
						Required: true, Validators: []validator.String{validExpression},
						MarkdownDescription: "CEL over the object's top-level fields, true when it is ready. A field that is not there means not yet.",
					},
					"failed": optionalText("CEL that is true when the object has failed for good.", "never", validExpression),
				})),
				"ignore":        optionalList("Objects that do not count.", selectorFields(nil)),
				"failure_grace": optionalCount("Seconds for which a new pod may crash-loop or fail to pull before `wait_ready` gives up.", defaultFailureGrace),
			},
		},
		"status": computedText("Helm's status of the latest revision, such as `deployed`."),
		"ready":  schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether `health.status` is `Ready`. Every read refreshes it."},
		"health": schema.SingleNestedAttribute{
			Computed: true, MarkdownDescription: "How the release's objects are doing. Every read refreshes it, and it never plans a change.",
			Attributes: map[string]schema.Attribute{
				"status": computedText("The worst among the objects: `Failed`, `Unknown` (could not be read), `Progressing` or `Ready`."),
				"unready": objectsAttribute("The objects that are not ready, sorted.", map[string]schema.Attribute{
					"status": computedText("As `health.status`."), "reason": computedText("Why, with no ages, counts or pod names."),
				}),
			},
		},
		"metadata": schema.SingleNestedAttribute{
			Computed: true, MarkdownDescription: "The latest revision.",
			Attributes: map[string]schema.Attribute{
				"name": computedText("The release's name."), "namespace": computedText("Its namespace."),
				"chart": computedText("The chart's name."), "version": computedText("The chart's version."),
				"app_version":    computedText("The application's version."),
				"revision":       schema.Int64Attribute{Computed: true, MarkdownDescription: "The revision's number."},
				"first_deployed": schema.Int64Attribute{Computed: true, MarkdownDescription: "When the release was installed, in Unix seconds."},
				"last_deployed":  schema.Int64Attribute{Computed: true, MarkdownDescription: "When the revision was made, in Unix seconds."},
				"notes":          sensitive("The chart's notes. Null if there are write-only values."),
				"values":         sensitive("The values given to the chart, as JSON, with sensitive ones masked and write-only ones left out."),
			},
		},
	}
}

func lifecycleAttributes() map[string]schema.Attribute {
	pointer := stringvalidator.RegexMatches(regexp.MustCompile(`^(/[^/]+)+$`), "must be a JSON pointer, such as /spec/replicas")
	return map[string]schema.Attribute{
		"max_history":     storedCount("How many revisions to keep. `0` keeps all.", 0),
		"pending_timeout": optionalCount("Seconds after which another tool's pending revision counts as abandoned. `0` is never.", defaultPendingTimeout),
		"run_tests":       optionalBool("After each install and upgrade, wait as `wait_ready` does and then run the chart's tests.", "`false`"),
		"crd_policy": optionalText("`create` installs the CRDs of `crds/` that are missing; `upgrade` also updates those that exist.", "`create`",
			stringvalidator.OneOf("create", crdUpgrade)),
		"wait_for_deletion": optionalBool("Let a destroy return only when the release's objects and their dependents are gone.", "the value of `wait`"),
		"deletion": schema.SingleNestedAttribute{
			Optional: true, MarkdownDescription: "How a destroy proceeds. Defaults to an ordered deletion that leaves claims and hook objects.",
			Attributes: map[string]schema.Attribute{
				"ordered": optionalBool("While waiting for deletion, delete custom resources before whatever finalizes them.", "`true`"),
				"pvcs":    optionalBool("Also delete the claims of the release's StatefulSets, unless it was never deployed.", "`false`"),
				"hooks":   optionalBool("Also delete the release's hook objects, apart from CRDs, namespaces and those marked keep.", "`false`"),
			},
		},
		"drift": schema.SingleNestedAttribute{
			Optional: true, MarkdownDescription: "What to do when the cluster differs from the release. Defaults to a warning.",
			Attributes: map[string]schema.Attribute{
				"policy": optionalText("`warn`, `correct` (plan an upgrade that repairs it) or `ignore` (do not look).", "`warn`",
					stringvalidator.OneOf("warn", driftCorrect, driftIgnore)),
				"ignore": optionalList("What does not count as drift. The kind `Release` stands for revisions made by others.", selectorFields(map[string]schema.Attribute{
					"paths": schema.ListAttribute{
						Optional: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.ValueStringsAre(pointer)},
						MarkdownDescription: "JSON pointers, each with all that is below it. Defaults to the whole object.",
					},
				})),
			},
		},
		"drifted": objectsAttribute("What differs from the release, sorted. Every read refreshes it.", map[string]schema.Attribute{
			"change": computedText("`edited`, `deleted`, or `revision` (of the kind `Release`) for an upgrade or rollback by someone else."),
			"paths":  schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "JSON pointers to the edited fields."},
		}),
	}
}

func (r *releaseResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	valuesWO := optionalTexts("Like `values`, and merged after them, but never stored in state. Sent on every upgrade.")
	valuesWO.WriteOnly, valuesWO.Sensitive = true, true
	passwordWO := optionalText("Like `repository_password`, but never stored in state.", "none", stringvalidator.ConflictsWith(path.MatchRoot("repository_password")))
	passwordWO.WriteOnly, passwordWO.Sensitive = true, true
	bound := func(operation string) string {
		return fmt.Sprintf("Limit on the whole %s, such as `10m`. Defaults to none.", operation)
	}
	limits := timeouts.Attributes(ctx, timeouts.Opts{
		Create: true, Read: true, Update: true, Delete: true,
		CreateDescription: bound("create"), ReadDescription: bound("read"), UpdateDescription: bound("update"), DeleteDescription: bound("destroy"),
	}).(schema.SingleNestedAttribute)
	limits.MarkdownDescription = "Limits on whole operations, where `timeout` limits each wait. Defaults to none."

	attributes := map[string]schema.Attribute{
		"values_wo":              valuesWO,
		"repository_password_wo": passwordWO,
		"timeouts":               limits,
		"values_wo_revision":     schema.Int64Attribute{Optional: true, MarkdownDescription: "Change this to plan an upgrade when `values_wo` has changed. Defaults to none."},
		"set_wo_revision":        schema.Int64Attribute{Optional: true, MarkdownDescription: "Change this to plan an upgrade when `set_wo` has changed. Defaults to none."},
		"labels": schema.MapAttribute{
			Optional: true, ElementType: types.StringType, MarkdownDescription: "Labels on the release's record, as with `--labels`. Defaults to none.",
		},
		"chart_digest": computedText("Digest of the chart's content as applied. Null after an import or a migration, until the next upgrade."),
		"manifest":     computedText("Under `experiments.manifest`, the rendered objects as JSON, with secrets masked. Null if there are write-only values."),
		"resources": schema.MapAttribute{
			Computed: true, ElementType: types.StringType,
			MarkdownDescription: "Under `experiments.manifest`, each live object as JSON, with secrets masked. Null if there are write-only values.",
		},
	}
	maps.Copy(attributes, chartAttributes())
	maps.Copy(attributes, observedAttributes())
	maps.Copy(attributes, lifecycleAttributes())
	maps.Copy(attributes, releaseSwitches.attributes())
	resp.Schema = schema.Schema{
		Version: schemaVersion, Attributes: attributes,
		MarkdownDescription: "A Helm release that waits until it is ready, reports its health on every read, and is gone when it is destroyed.",
	}
}

func (r *releaseResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"release_name": identityschema.StringAttribute{RequiredForImport: true, Description: "The release's name."},
		"namespace":    identityschema.StringAttribute{OptionalForImport: true, Description: "Its namespace. Defaults to `HELM_NAMESPACE`, or else `default`."},
	}}
}
