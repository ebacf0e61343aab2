package cluster

import (
	"fmt"
	"runtime/debug"
)

// Recover is deferred, and turns a panic into an error. A panic that escaped
// would end the provider and strand every other release in mid-operation.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = Panicked(cause)
	}
}

// Panicked is the error for a panic that has just been recovered.
func Panicked(cause any) error {
	return fmt.Errorf("the provider panicked, which is a bug: %v\n\n%s", cause, debug.Stack())
}
