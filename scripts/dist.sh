#!/usr/bin/env bash
# Packs VERSION into dist/: for every platform, or for this one if PLATFORMS is "host".
# Signs if GPG_FINGERPRINT is set. With PUBLISH=1, makes the checked-out tag's GitHub release.
set -euo pipefail

flags=(--clean)
if [[ ${PUBLISH:-} == 1 ]]; then
  : "${GPG_FINGERPRINT:?the registries take only signed releases}"
else
  flags+=(--snapshot)
fi
[[ -n ${GPG_FINGERPRINT:-} ]] || flags+=(--skip=sign)

# GoReleaser's release command has no flag for a single platform.
config=$(<.goreleaser.yml)
if [[ ${PLATFORMS:-all} == host ]]; then
  config=$(sed -e "s/goos: .*/goos: [$(go env GOOS)]/" -e "s/goarch: .*/goarch: [$(go env GOARCH)]/" <<<"$config")
fi
"$TOOLS/dev/bin/goreleaser" release --config - "${flags[@]}" <<<"$config"

# GoReleaser sums and uploads the manifest under this name, but leaves no such file.
cp terraform-registry-manifest.json "dist/terraform-provider-helm_${VERSION}_manifest.json"
