//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

type metric string

const (
	wallSeconds     metric = "Wall s"
	providerSeconds metric = "Provider CPU s"
	cliSeconds      metric = "CLI CPU s"
	otherSeconds    metric = "Other CPU s"
	peakMB          metric = "Peak MB"
	apiRequests     metric = "API requests"
	repositoryKB    metric = "Repository kB"
	indexFetches    metric = "Index fetches"
)

var metrics = []metric{wallSeconds, providerSeconds, cliSeconds, otherSeconds, peakMB, apiRequests, repositoryKB, indexFetches}

type sample map[metric]float64

type results struct {
	// cases are in the order in which they were first measured.
	cases   []string
	samples map[string]map[contender][]sample
}

func (r *results) add(name string, c contender, s sample) {
	if r.samples == nil {
		r.samples = map[string]map[contender][]sample{}
	}
	if r.samples[name] == nil {
		r.cases, r.samples[name] = append(r.cases, name), map[contender][]sample{}
	}
	r.samples[name][c] = append(r.samples[name][c], s)
}

func median(samples []sample, m metric) (value float64, measured bool) {
	var values []float64
	for _, s := range samples {
		if value, ok := s[m]; ok {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return 0, false
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2, true
}

func (r *results) cell(name string, m metric) string {
	format := "%.0f"
	if strings.HasSuffix(string(m), " s") {
		format = "%.2f"
	}
	own, measured := median(r.samples[name][ours], m)
	theirs, compared := median(r.samples[name][peer], m)
	switch {
	case !measured:
		return ""
	case !compared:
		return fmt.Sprintf(format, own)
	case own == 0:
		return fmt.Sprintf("0 / "+format, theirs)
	}
	return fmt.Sprintf(format+" / "+format+" (%.1fx)", own, theirs, theirs/own)
}

// print writes a Markdown table.
func (r *results) print(w io.Writer) {
	table := fmt.Sprintf("Medians, as ours / %s's (the ratio of theirs to ours).\n\n| Case |", peer.name)
	for _, m := range metrics {
		table += fmt.Sprintf(" %s |", m)
	}
	table += "\n|---|" + strings.Repeat("---|", len(metrics))
	for _, name := range r.cases {
		table += "\n| " + name + " |"
		for _, m := range metrics {
			table += " " + r.cell(name, m) + " |"
		}
	}
	_, _ = fmt.Fprintln(w, table)
}
