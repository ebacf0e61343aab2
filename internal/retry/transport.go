// Package retry repeats HTTP requests that fail for passing reasons.
package retry

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	maxAttempts = 9
	// No attempt starts later than this after the first.
	maxElapsed = time.Minute
)

func newBackoff() wait.Backoff {
	return wait.Backoff{Duration: 25 * time.Millisecond, Factor: 2, Jitter: 0.3, Steps: maxAttempts}
}

// Transport retries 429s, 5xx answers and broken connections with backoff,
// whatever the method. A caller whose request is not idempotent uses an Attempt.
type Transport struct {
	Next http.RoundTripper
	// RenewsCredentials means that Next gets new credentials after a 401.
	RenewsCredentials bool
	// MaxBody, if set, bounds an answer's size.
	MaxBody int64
}

// Attempt lets a caller take part in the retries of its request.
type Attempt struct {
	// GiveUpOn is text that marks an answer that the caller will retry itself.
	GiveUpOn string

	repeated atomic.Bool
}

type attemptKey struct{}

// Context attaches the Attempt to the requests made with the result.
func (a *Attempt) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, attemptKey{}, a)
}

// Repeated reports whether an earlier try may have taken effect.
func (a *Attempt) Repeated() bool { return a.repeated.Load() }

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	attempt, ok := ctx.Value(attemptKey{}).(*Attempt)
	if !ok {
		attempt = &Attempt{}
	}
	backoff, deadline := newBackoff(), time.Now().Add(maxElapsed)
	for tries := 1; ; tries++ {
		response, body, err := t.once(request)
		if err != nil && ctx.Err() != nil {
			// HTTP/2 would not say which deadline it was.
			return nil, context.Cause(ctx)
		}
		again := passingError(err)
		delay := backoff.Step()
		if err == nil {
			again = passingStatus(response.StatusCode) && (attempt.GiveUpOn == "" || !bytes.Contains(body, []byte(attempt.GiveUpOn))) ||
				response.StatusCode == http.StatusUnauthorized && t.RenewsCredentials && tries <= 3
			if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
				delay = max(delay, time.Duration(seconds)*time.Second)
			}
			// Otherwise client-go would multiply these retries by its own.
			response.Header.Del("Retry-After")
		}
		if !again || tries == maxAttempts || ctx.Err() != nil || time.Now().Add(delay).After(deadline) {
			return response, err
		}
		attempt.repeated.Store(true)
		if err := Sleep(ctx, delay); err != nil {
			return nil, err
		}
	}
}

// once reads the whole answer, so that one that breaks off is retried too.
func (t *Transport) once(request *http.Request) (response *http.Response, body []byte, err error) {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	if response, err = t.Next.RoundTrip(request); err != nil {
		return nil, nil, err
	}
	if response.StatusCode == http.StatusOK && request.URL.Query().Has("watch") {
		return response, nil, nil
	}
	stream := response.Body
	if t.MaxBody > 0 {
		stream = http.MaxBytesReader(nil, stream, t.MaxBody)
	}
	body, err = io.ReadAll(stream)
	_ = stream.Close()
	if err != nil {
		return nil, nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, body, nil
}

func passingStatus(code int) bool {
	return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError && code != http.StatusNotImplemented
}

func passingError(err error) bool {
	if err == nil {
		return false
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op != "remote error" // A TLS alert.
	}
	// net/http does not export its HTTP/2 errors.
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsProbableEOF(err) || utilnet.IsTimeout(err) ||
		strings.Contains(err.Error(), "http2:") || strings.Contains(err.Error(), "stream error") || strings.Contains(err.Error(), "server closed idle connection")
}

// Sleep pauses unless ctx ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
