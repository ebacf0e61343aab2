package chart

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Source is a chart as a configuration names it.
type Source struct {
	Chart, Repository string
	// Version is a version or a range. Empty means the newest.
	Version string
	// Devel lets the newest be a pre-release.
	Devel bool

	Credentials

	Verify           bool
	Keyring          string
	DependencyUpdate bool
}

// Credentials are for a Source's repository.
type Credentials struct {
	Username, Password        string
	CAFile, CertFile, KeyFile string
	// ToAnyHost also sends the password to other hosts that the repository points at.
	ToAnyHost bool

	insecure bool
}

func (s Source) constraint() string {
	if s.Version == "" && s.Devel {
		return ">0.0.0-0"
	}
	return strings.TrimSpace(s.Version)
}

func exactVersion(text string) (*semver.Version, bool) {
	version, err := semver.StrictNewVersion(strings.TrimPrefix(strings.TrimLeft(strings.TrimSpace(text), "= "), "v"))
	return version, err == nil
}

// Pins reports whether the source can only ever mean that version.
func (s Source) Pins(version string) bool {
	wanted := s.Version
	if strings.HasPrefix(s.Repository+s.Chart, ociScheme) {
		reference := splitReference(s.Chart)
		if reference.digest != "" && wanted == "" {
			return true
		}
		if wanted == "" {
			wanted = reference.tag
		}
	}
	pinned, exact := exactVersion(wanted)
	actual, err := semver.NewVersion(version)
	return exact && err == nil && pinned.Equal(actual) && (pinned.Metadata() == "" || pinned.Metadata() == actual.Metadata())
}

// ValidateVersion checks the syntax of a version or range.
func ValidateVersion(version string) error {
	if strings.TrimSpace(version) == "" {
		return nil
	}
	_, err := semver.NewConstraint(version)
	return err
}

// Admits checks the version of a chart that was named directly.
func (s Source) Admits(c *Chart) error {
	if strings.TrimSpace(s.Version) == "" || s.Version == c.Version {
		return nil
	}
	constraint, err := semver.NewConstraint(s.Version)
	if err != nil {
		return err
	}
	if version, err := semver.NewVersion(c.Version); err != nil || !constraint.Check(version) {
		return fmt.Errorf("the chart has version %s, but version is %q. Change or remove the argument", c.Version, s.Version)
	}
	return nil
}
