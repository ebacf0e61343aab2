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
	only := flag.String("only", "", "a regular expression for the scenarios to run: fleet, remote, single, chart, index, history, latency, many-releases, many-objects")
	alone := flag.Bool("alone", false, "leave out hashicorp/helm")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	results := &results{}
	err = runAll(context.Background(), wanted, *runs, *alone, results)
	results.print(os.Stdout)
	if err != nil {
		log.Fatal(err)
	}
}

func runAll(ctx context.Context, wanted *regexp.Regexp, runs int, alone bool, results *results) error {
	for _, s := range scenarios {
		contenders := []contender{ours, peer}
		if alone || s.alone {
			contenders = contenders[:1]
		}
		for run := 0; run < runs && wanted.MatchString(s.name); run++ {
			for _, c := range contenders {
				log.Printf("%s, run %d of %d: %s", s.name, run+1, runs, c.name)
				t := &trial{ctx: ctx, contender: c, results: results}
				if err := t.carryOut(s); err != nil {
					return fmt.Errorf("%s: %w", s.name, err)
				}
			}
		}
	}
	return nil
}
