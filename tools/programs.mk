# The pinned programs, installed under .tools/. Each set is reinstalled when this file changes.

packages.env := kubernetes=1.34.3 etcd=3.4.16 terraform=1.15.5 opentofu=1.11.5
packages.dev := golangci-lint=2.12.2 goreleaser=2.11.2
packages.helm3 := kubernetes-helm=3.19.0
packages.helm4 := kubernetes-helm=4.2.0
packages.postgres := postgresql=18.6
packages.peer3 := --no-deps terraform-provider-helm=3.1.2
packages.peer2 := --no-deps terraform-provider-helm=2.17.0

.tools/%/ok: tools/programs.mk
	@command -v micromamba >/dev/null || { \
		echo 'micromamba is needed to install $(packages.$*).'; \
		echo 'See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html'; exit 1; }
	@echo 'Installing $(packages.$*)'
	@rm -rf .tools/$*
	@micromamba create --quiet --yes --prefix '$(TOOLS)/$*' --override-channels --channel conda-forge $(packages.$*)
	@touch $@

.tools/bin/kwok: tools/go.mod
	cd tools && go build -o ../$@ sigs.k8s.io/kwok/cmd/kwok && touch ../$@

.tools/bin/tfplugindocs: tools/go.mod
	cd tools && go build -o ../$@ github.com/hashicorp/terraform-plugin-docs/cmd/tfplugindocs && touch ../$@
