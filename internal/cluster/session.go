package cluster

import (
	"time"

	"golang.org/x/sync/errgroup"
)

// Session is one operation's use of a Client.
type Session struct {
	*Client
	*Report
	// Namespace is where a namespaced object goes if it names none.
	Namespace string

	started time.Time
}

// NewSession starts an operation.
func (c *Client) NewSession(namespace string, report *Report) *Session {
	return &Session{Client: c, Report: report, Namespace: namespace, started: time.Now()}
}

// parallelism bounds the requests that one operation has in flight.
const parallelism = 16

// Each runs do on every item, several at a time, and returns the first error once all have ended.
func Each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(parallelism)
	for _, item := range items {
		group.Go(func() (err error) {
			defer Recover(&err)
			return do(item)
		})
	}
	return group.Wait()
}
