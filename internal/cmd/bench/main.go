//go:build linux

// Command bench measures this provider and hashicorp/helm in turn, through the real CLI.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"

	"terraform.local/terraform-provider-helm/internal/testenv"
)

type contender struct{ name, source, version string }

var (
	ours = contender{"ours", testenv.Source, ""}
	peer = contender{testenv.PeerVersion, testenv.PeerSource, testenv.PeerVersion}
)

func main() {
	runs := flag.Int("runs", 3, "how often to run each scenario")
	only := flag.String("only", "", "a regular expression for the scenarios to run: fleet, single, chart, index, history, latency, many-releases, many-objects")
	alone := flag.Bool("alone", false, "leave out hashicorp/helm")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	results := &results{}
	for _, s := range scenarios {
		contenders := []contender{ours, peer}
		if *alone || s.alone {
			contenders = contenders[:1]
		}
		for run := 0; run < *runs && wanted.MatchString(s.name); run++ {
			if err := runOnce(context.Background(), s, contenders, results); err != nil {
				log.Fatalf("%s: %v", s.name, err)
			}
		}
	}
	results.print(os.Stdout)
}

// runOnce has a cluster of its own, so that no scenario pays for what an earlier one left.
func runOnce(ctx context.Context, s scenario, contenders []contender, results *results) error {
	cluster, err := testenv.StartCluster(ctx)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	for i, c := range contenders {
		log.Printf("%s: %s", s.name, c.name)
		t := &trial{ctx: ctx, cluster: cluster, contender: c, results: results, prefix: fmt.Sprint("bench-", i)}
		if err := t.carryOut(s); err != nil {
			return err
		}
	}
	return nil
}
