package release

import (
	"errors"

	helmrelease "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
)

// helmStorage is the storage that one Helm action sees. Reads come from the
// history that was already loaded. Of the writes, only the new record and its
// hooks' progress get through: Helm ignores failures to record an outcome, and
// records some wrongly, so outcomes are ours to write.
type helmStorage struct {
	visible  []*helmrelease.Release
	onCreate func(*helmrelease.Release) error
	onUpdate func(*helmrelease.Release) error
}

var _ driver.Driver = (*helmStorage)(nil)

// show lets Helm see copies of the records, whose status it would otherwise change in place.
func show(records []*record) []*helmrelease.Release {
	var visible []*helmrelease.Release
	for _, r := range records {
		copied, info := *r.Release, *r.Info
		if info.Status != helmrelease.StatusDeployed {
			info.Status = helmrelease.StatusFailed
		}
		copied.Info = &info
		visible = append(visible, &copied)
	}
	return visible
}

func (s *helmStorage) Name() string { return "terraform-provider-helm" }

func (s *helmStorage) List(keep func(*helmrelease.Release) bool) ([]*helmrelease.Release, error) {
	var found []*helmrelease.Release
	for _, r := range s.visible {
		if keep(r) {
			found = append(found, r)
		}
	}
	if len(found) == 0 {
		return nil, driver.ErrReleaseNotFound
	}
	return found, nil
}

func (s *helmStorage) Query(labels map[string]string) ([]*helmrelease.Release, error) {
	return s.List(func(r *helmrelease.Release) bool {
		return labels["status"] == "" || labels["status"] == r.Info.Status.String()
	})
}

func (s *helmStorage) Get(key string) (*helmrelease.Release, error) {
	found, err := s.List(func(r *helmrelease.Release) bool { return recordName(r.Name, r.Version) == key })
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

func (s *helmStorage) Create(_ string, r *helmrelease.Release) error { return s.onCreate(r) }
func (s *helmStorage) Update(_ string, r *helmrelease.Release) error { return s.onUpdate(r) }

// Delete is for Helm's uninstall and its history limit, neither of which is used.
func (s *helmStorage) Delete(string) (*helmrelease.Release, error) { return nil, errors.ErrUnsupported }
