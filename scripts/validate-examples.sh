#!/usr/bin/env bash
# Validates each folder of examples/ that holds a configuration.
set -euo pipefail
source scripts/offline-cli.sh

terraform fmt -check -diff -recursive examples
cp -R examples "$scratch"
find "$scratch/examples" -name '*.tf' -exec dirname {} + | sort -u | while read -r example; do
  echo "Validating ${example#"$scratch/"}"
  grep -q required_providers "$example"/*.tf || require_provider "$example"
  terraform -chdir="$example" init >/dev/null
  terraform -chdir="$example" validate -no-color >/dev/null
done
