package retry

import (
	"context"
	"time"
)

// Call repeats the request of a library that takes no transport, as Transport
// would. The request gives the status of a failed answer, or 0 if there was none.
func Call(ctx context.Context, request func() (status int, err error)) error {
	backoff, deadline := newBackoff(), time.Now().Add(maxElapsed)
	for tries := 1; ; tries++ {
		status, err := request()
		again := passingStatus(status) || passingError(err)
		if !again || tries == maxAttempts || time.Now().After(deadline) {
			return err
		}
		if err := Sleep(ctx, backoff.Step()); err != nil {
			return err
		}
	}
}
