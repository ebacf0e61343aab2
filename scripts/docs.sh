#!/usr/bin/env bash
# Generates the docs into the folder given, from templates/, examples/ and the built provider's schema.
set -euo pipefail
source scripts/offline-cli.sh

require_provider "$scratch"
terraform -chdir="$scratch" init >/dev/null
# tfplugindocs looks the provider up by its short name.
terraform -chdir="$scratch" providers schema -json | sed 's|terraform.local/local/helm|helm|' >"$scratch/schema.json"
rm -rf "$1"
"$TOOLS/bin/tfplugindocs" generate --provider-name helm --providers-schema "$scratch/schema.json" --rendered-website-dir "$1" >/dev/null
