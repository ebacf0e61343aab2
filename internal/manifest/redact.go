package manifest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Mask stands in for a secret.
const Mask = "(sensitive value)"

// shortSecret is the length below which a secret is masked only as a whole
// word. Otherwise a secret "1" would shred every message.
const shortSecret = 4

// Redactor masks secrets in text. It is safe for concurrent use, and the zero value masks nothing.
type Redactor struct {
	mu    sync.RWMutex
	forms []string
}

// Add masks these secrets from now on: as they are, quoted, URL-escaped, in
// base64, and line by line, since a log tail may begin in the middle of one.
func (r *Redactor) Add(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		if strings.TrimSpace(secret) == "" {
			continue
		}
		asJSON, _ := json.Marshal(secret)
		r.forms = append(r.forms, secret, unquoted(string(asJSON)), unquoted(strconv.Quote(secret)),
			url.QueryEscape(secret), url.PathEscape(secret), base64.StdEncoding.EncodeToString([]byte(secret)))
		r.forms = append(r.forms, embeddedBase64(secret)...)
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= shortSecret {
				r.forms = append(r.forms, line)
			}
		}
	}
	slices.SortFunc(r.forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r.forms = slices.Compact(r.forms)
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

// embeddedBase64 returns what a secret looks like inside a longer encoded
// text, such as "user:password", at each of the three possible alignments.
func embeddedBase64(secret string) []string {
	var forms []string
	for skip := range 3 {
		if whole := (len(secret) - skip) / 3 * 3; whole >= 6 {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret[skip:skip+whole])))
		}
	}
	return forms
}

// Text returns text with every secret masked.
func (r *Redactor) Text(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	// Marking first handles secrets that overlap, and text that was masked before.
	var hidden []bool
	for _, form := range append([]string{Mask}, r.forms...) {
		for from := 0; ; from++ {
			offset := strings.Index(text[from:], form)
			if offset < 0 {
				break
			}
			from += offset
			if len(form) < shortSecret && (inWord(text, from-1) || inWord(text, from+len(form))) {
				continue
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for i := range len(form) {
				hidden[from+i] = true
			}
		}
	}
	if hidden == nil {
		return text
	}
	var masked strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			masked.WriteString(Mask)
		}
	}
	return masked.String()
}

func inWord(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// Value returns a copy of a field's value with every secret masked.
func (r *Redactor) Value(value any) any {
	switch value := value.(type) {
	case map[string]any:
		masked := make(map[string]any, len(value))
		for key, field := range value {
			masked[r.Text(key)] = r.Value(field)
		}
		return masked
	case []any:
		masked := make([]any, len(value))
		for i, item := range value {
			masked[i] = r.Value(item)
		}
		return masked
	case string, int64, float64:
		if text := scalarText(value); r.Text(text) != text {
			return r.Text(text)
		}
	}
	return value
}

// Object returns a copy of an object with every secret, and all of a Secret's data, masked.
func (r *Redactor) Object(o *Object) *Object {
	fields, _ := r.Value(o.Object).(map[string]any)
	if KindOf(o) == Secret {
		for _, section := range []string{"data", "stringData"} {
			data, _ := fields[section].(map[string]any)
			for key := range data {
				data[key] = Mask
			}
		}
	}
	return &Object{Object: fields}
}
