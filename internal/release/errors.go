package release

import (
	"errors"
	"fmt"
	"time"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

var (
	// ErrNotFound is a definite answer: the storage was read, and has no such release.
	ErrNotFound = errors.New("the release does not exist")
	// ErrDeadline is Spec.Deadline passing.
	ErrDeadline = errors.New("the time given in timeouts ran out")

	errChanged = errors.New("another writer changed the release's record. Its run is left alone: apply again once it has finished")
)

// NameTakenError is a create that found someone else's release.
type NameTakenError struct {
	manifest.Owner
	Chart, Status string
}

func (e *NameTakenError) Error() string {
	return fmt.Sprintf("a release named %s already exists (chart %s, %s), and this resource did not install it", e.Owner, e.Chart, e.Status)
}

// PendingError is a revision that someone else is still working on.
type PendingError struct {
	Cause    error
	Revision int
	Status   string
	// Ours means that it is a live run of this provider. Otherwise Abandoned,
	// unless it is zero, is when the revision may be taken over.
	Ours      bool
	Abandoned time.Time
}

func (e *PendingError) Error() string {
	text := fmt.Sprintf("%s while revision %d is %s. ", e.Cause, e.Revision, e.Status)
	switch {
	case e.Ours:
		return text + "Another run of this provider is working on it. Try again once it has finished"
	case e.Abandoned.IsZero():
		return text + "Another tool began it, and with pending_timeout = 0 it is never taken over"
	}
	return text + fmt.Sprintf("Another tool began it. From %s it counts as abandoned, and an apply takes it over; a lower pending_timeout brings that forward",
		e.Abandoned.UTC().Format(time.RFC3339))
}

func (e *PendingError) Unwrap() error { return e.Cause }

// Outcome is what a failure left behind.
type Outcome int

const (
	// Untouched means that no revision was made.
	Untouched Outcome = iota
	// Removed means that what a failed install created is gone.
	Removed
	// Tracked means that a failed install is in place and must be saved in state.
	Tracked
	// Resumable means that a failed install is left, and must not be saved in state.
	Resumable
	// LeftFailed means that a failed upgrade is left as it is.
	LeftFailed
	// RolledBack means that the revision that was deployed is deployed again.
	RolledBack
	// Intact means that an uninstall stopped before it deleted anything.
	Intact
	// Uninstalling means that an uninstall has begun and is not finished.
	Uninstalling
)

// Failure is an install, upgrade or uninstall that failed.
type Failure struct {
	Cause   error
	Outcome Outcome
	// Remediation is why a clean-up or a rollback failed too.
	Remediation error
	// Stays lists what a clean-up left on purpose.
	Stays []string
	// State is the release now, if there is one to save.
	State *State
}

func (f *Failure) Error() string { return f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }
