package testenv

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
)

// Repository is the handler of an HTTP chart repository. The zero value is empty.
type Repository struct {
	mu sync.Mutex
	// entries are the index's, by chart name.
	entries map[string]string
	files   map[string][]byte
	traffic Traffic
}

// Traffic is what a Repository has served.
type Traffic struct{ Requests, Indexes, Bytes int }

// Add publishes charts. One that is already there is overwritten.
func (r *Repository) Add(charts ...Chart) {
	for _, chart := range charts {
		chart = chart.complete()
		r.List(chart.Name, chart.Version, chart.FileName(), "")
		r.Put(chart.FileName(), chart.Archive())
	}
}

// List adds an entry to the index. more is further YAML, indented by four spaces.
func (r *Repository) List(name, version, address, more string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[string]string{}
	}
	r.entries[name] += fmt.Sprintf("  - apiVersion: v2\n    name: %s\n    version: %s\n    urls:\n    - %s\n%s", name, version, address, more)
}

// Put serves a file.
func (r *Repository) Put(name string, content []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.files == nil {
		r.files = map[string][]byte{}
	}
	r.files[name] = content
}

// Traffic returns the totals so far.
func (r *Repository) Traffic() Traffic {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.traffic
}

func (r *Repository) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if content := r.take(path.Base(request.URL.Path)); content == nil {
		http.NotFound(w, request)
	} else {
		_, _ = w.Write(content)
	}
}

func (r *Repository) take(name string) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	content := r.files[name]
	if name == "index.yaml" {
		var index strings.Builder
		index.WriteString("apiVersion: v1\nentries:\n")
		for _, chart := range slices.Sorted(maps.Keys(r.entries)) {
			index.WriteString("  " + chart + ":\n" + r.entries[chart])
		}
		content = []byte(index.String())
		r.traffic.Indexes++
	}
	r.traffic.Requests++
	r.traffic.Bytes += len(content)
	return content
}
