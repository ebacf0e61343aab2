package retry

import (
	"context"
	"net/http"
)

// Bound ends the requests, and their retries, of a library that takes no context.
type Bound struct {
	Context context.Context
	Next    http.RoundTripper
}

// RoundTrip implements http.RoundTripper.
func (b Bound) RoundTrip(request *http.Request) (*http.Response, error) {
	return b.Next.RoundTrip(request.WithContext(b.Context))
}
