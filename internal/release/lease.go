package release

import (
	"context"
	"errors"
	"sync"
	"time"

	"terraform.local/terraform-provider-helm/internal/cluster"
	"terraform.local/terraform-provider-helm/internal/retry"
)

// A pending revision of ours is abandoned once its record has not changed for leaseTime.
const (
	heartbeatInterval = 4 * time.Second
	leaseTime         = 20 * time.Second
)

// lease is a pending record, kept alive for as long as this process works on it.
type lease struct {
	*record
	store store
	// writing keeps a heartbeat and an update from conflicting with each other.
	writing sync.Mutex
	stop    context.CancelFunc
}

// takeLease stores r and starts its heartbeat. lost is called if another writer takes the record over.
func (op *operation) takeLease(r *record, lost context.CancelCauseFunc) (*lease, error) {
	// An interrupt in mid-request would leave us not knowing whether the record exists.
	ctx, cancel := op.lastWrite()
	defer cancel()
	if err := op.store.create(ctx, r); err != nil {
		return nil, err
	}
	alive, stop := context.WithCancel(cluster.Urgent(context.WithoutCancel(ctx)))
	l := &lease{record: r, store: op.store, stop: stop}
	go func() {
		for retry.Sleep(alive, heartbeatInterval) == nil {
			if err := l.beat(alive); errors.Is(err, errChanged) {
				lost(err)
				return
			}
		}
	}()
	return l, nil
}

func (l *lease) beat(ctx context.Context) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, heartbeatInterval)
	defer cancel()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return l.store.beat(ctx, l.record)
}

func (l *lease) save(ctx context.Context) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.store.update(ctx, l.record)
}
