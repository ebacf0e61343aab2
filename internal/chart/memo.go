package chart

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// fetchTimeout bounds a fetch, which outlives any one of the callers that share it.
const fetchTimeout = 10 * time.Minute

// memo remembers successes, and has one fetch in flight for each key.
type memo[T any] struct {
	flights singleflight.Group
	results sync.Map
}

func (m *memo[T]) get(ctx context.Context, key string, fetch func(context.Context) (T, error)) (T, error) {
	flight := m.flights.DoChan(key, func() (result any, err error) {
		if known, ok := m.results.Load(key); ok {
			return known, nil
		}
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("reading the chart panicked: %v", cause)
			}
		}()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		if result, err = fetch(ctx); err == nil {
			m.results.Store(key, result)
		}
		return result, err
	})
	select {
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	case outcome := <-flight:
		result, _ := outcome.Val.(T)
		return result, outcome.Err
	}
}
