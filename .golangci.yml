version: "2"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [terraform.local]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, nolintlint, unconvert, usestdlibvars]
  settings:
    staticcheck:
      # subject.Ref.String() says more than subject.String().
      checks: [all, -QF1008]
    depguard:
      # Imports point down the list in CONTRIBUTING.md.
      rules:
        terraform:
          files: [$all, "!**/internal/provider/*", "!**/main.go"]
          deny:
            - {pkg: github.com/hashicorp/terraform-plugin, desc: only provider knows Terraform}
            - {pkg: terraform.local/terraform-provider-helm/internal/provider, desc: imports point down}
        helm:
          files: [$all, "!$test", "!**/internal/release/*", "!**/internal/chart/*", "!**/internal/values/*"]
          deny:
            - {pkg: helm.sh/helm, desc: "only release, chart and values know Helm"}
        testenv:
          files: [$all, "!$test", "!**/internal/cmd/**"]
          deny:
            - {pkg: terraform.local/terraform-provider-helm/internal/testenv, desc: it is not part of the product}
        below-release:
          files: [$all, "!**/internal/provider/*"]
          deny:
            - {pkg: terraform.local/terraform-provider-helm/internal/release, desc: imports point down}
        below-chart:
          files: [$all, "!**/internal/provider/*", "!**/internal/release/*"]
          deny:
            - {pkg: terraform.local/terraform-provider-helm/internal/chart, desc: imports point down}
            - {pkg: terraform.local/terraform-provider-helm/internal/cluster, desc: imports point down}
        pure:
          files: ["**/internal/health/*", "**/internal/manifest/*", "**/internal/values/*", "!$test"]
          deny:
            - {pkg: os, desc: this package does no I/O}
            - {pkg: net/http, desc: this package does no I/O}
            - {pkg: k8s.io/client-go/rest, desc: this package does no I/O}
            - {pkg: terraform.local/terraform-provider-helm/internal/health, desc: imports point down}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
