# shellcheck shell=bash
# Sourced: makes a scratch folder, and has the CLI take the provider from build/plugins only.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
printf 'provider_installation {\n  filesystem_mirror { path = "%s" }\n}\n' "$PWD/build/plugins" >"$scratch/clirc"
export TF_CLI_CONFIG_FILE=$scratch/clirc CHECKPOINT_DISABLE=1 PATH=$TOOLS/env/bin:$PATH

require_provider() {
  printf 'terraform {\n  required_providers {\n    helm = { source = "terraform.local/local/helm" }\n  }\n}\n' >"$1/required_providers.tf"
}
