// Command terraform-provider-helm is a Terraform and OpenTofu provider for Helm releases.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"k8s.io/klog/v2"

	"terraform.local/terraform-provider-helm/internal/provider"
)

// version is set at build time.
var version = "dev"

func main() {
	attach := flag.Bool("debug", false, "wait for Terraform to attach, for use with a debugger")
	flag.Parse()

	// Helm and client-go log values unmasked, and standard error ends up in Terraform's log.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())

	economise()

	options := providerserver.ServeOpts{Address: "terraform.local/local/helm", Debug: *attach}
	if err := providerserver.Serve(context.Background(), provider.New(version), options); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// economise removes a third of the framework's cost, which is most of the cost of a plan.
func economise() {
	// The framework traces every attribute, for Terraform to parse and throw away unless it is logging.
	if os.Getenv("TF_LOG")+os.Getenv("TF_LOG_PROVIDER")+os.Getenv("TF_LOG_SDK") == "" {
		_ = os.Setenv("TF_LOG_SDK", "warn") // The name is valid.
	}
	// It also makes much garbage over a small heap.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(250)
	}
}
