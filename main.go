// Command terraform-provider-helm is a Terraform and OpenTofu provider for Helm releases.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/go-logr/logr"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"k8s.io/klog/v2"

	"terraform.local/terraform-provider-helm/internal/provider"
)

// version is set at build time.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "wait for Terraform to attach, for use with a debugger")
	flag.Parse()

	// Helm and client-go log values unmasked, and standard error ends up in Terraform's log.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())

	options := providerserver.ServeOpts{Address: "terraform.local/local/helm", Debug: *debug}
	if err := providerserver.Serve(context.Background(), provider.New(version), options); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
