package retry

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestTransport(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "it is down", code) }
	}
	for name, c := range map[string]struct {
		first     http.HandlerFunc
		transport Transport
		giveUpOn  string
		retried   bool
	}{
		"429":   {first: status(429), retried: true},
		"503":   {first: status(503), retried: true},
		"reset": {first: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, retried: true},
		"half an answer": {first: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "half")
		}, retried: true},
		"429 for longer than we wait": {first: func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "3600")
			status(429)(w, r)
		}},
		"401 with a plugin":  {first: status(401), transport: Transport{RenewsCredentials: true}, retried: true},
		"401":                {first: status(401)},
		"404":                {first: status(404)},
		"left to the caller": {first: status(500), giveUpOn: "is down"},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if calls.Add(1) == 1 {
					c.first(w, r)
				} else {
					_, _ = io.Copy(w, r.Body)
				}
			}))
			defer server.Close()
			c.transport.Next = server.Client().Transport
			attempt := &Attempt{GiveUpOn: c.giveUpOn}
			request, _ := http.NewRequestWithContext(attempt.Context(t.Context()), http.MethodPost, server.URL, strings.NewReader("sent"))
			response, err := c.transport.RoundTrip(request)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = response.Body.Close() }()
			if body, _ := io.ReadAll(response.Body); (string(body) == "sent") != c.retried || attempt.Repeated() != c.retried {
				t.Errorf("got %q after %d calls", body, calls.Load())
			}
		})
	}
}

func TestTransportBoundsTheAnswer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "too long") }))
	defer server.Close()
	client := http.Client{Transport: &Transport{Next: server.Client().Transport, MaxBody: 3}}
	if response, err := client.Get(server.URL); err == nil {
		_ = response.Body.Close()
		t.Error("no error")
	}
}
