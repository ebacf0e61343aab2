package provider_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"terraform.local/terraform-provider-helm/internal/provider"
)

type command int

const (
	// apply also checks that the next plan is empty.
	apply command = iota
	plan
	refresh
	destroy
)

// step is a resource.TestStep that can also check warnings, and state and cluster after an error.
type step struct {
	do command
	// config defaults to the step's before.
	config string
	// before runs first, during beside the command, and then after it.
	before, during, then func()

	// plans is what the plan must do with helm_release.test.
	plans      plancheck.ResourceActionType
	planChecks []plancheck.PlanCheck
	// unsettled means that the plan after the step is not empty.
	unsettled bool
	// fails are parts of the error, and warns parts of the warnings, as for contains.
	fails, warns []string
	// quiet means no warning at all.
	quiet bool
	// state has attributes of helm_release.test, by dotted path.
	state attrs
}

type (
	attrs = map[string]string
	parts = []string
)

const (
	noop    = plancheck.ResourceActionNoop
	create  = plancheck.ResourceActionCreate
	update  = plancheck.ResourceActionUpdate
	replace = plancheck.ResourceActionReplace
)

// run takes the steps through terraform-plugin-testing, which destroys whatever is left at the end.
func (f *fixture) run(steps ...step) {
	f.Helper()
	workingDir := filepath.Join(f.dir, "terraform")
	f.must(os.MkdirAll(workingDir, 0o700))
	f.statePattern = filepath.Join(workingDir, "*", "terraform.tfstate")
	heard := &transcript{}
	var failure error
	testCase := resource.TestCase{
		WorkingDir: workingDir,
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){"helm": func() (tfprotov6.ProviderServer, error) {
			return listener{providerserver.NewProtocol6(provider.New("test")())(), heard}, nil
		}},
		ErrorCheck: func(err error) error {
			failure = err
			return nil
		},
	}
	config := ""
	for i, s := range steps {
		config = cmp.Or(s.config, config)
		var background sync.WaitGroup
		f.Cleanup(background.Wait)
		main := f.testStep(s, config)
		main.PreConfig = func() {
			failure = nil
			heard.take()
			if s.before != nil {
				s.before()
			}
			if s.during != nil {
				background.Go(s.during)
			}
		}
		// A step that is always skipped, because the framework runs no check after an error.
		verify := resource.TestStep{RefreshState: true, SkipFunc: func() (bool, error) { return true, nil }, PreConfig: func() {
			f.Logf("checking step %d", i+1)
			f.checkOutcome(s, failure, heard.take())
			background.Wait()
			if s.state != nil {
				f.hasState("helm_release.test", s.state)
			}
			if s.then != nil {
				s.then()
			}
		}}
		testCase.Steps = append(testCase.Steps, main, verify)
	}
	resource.Test(f.T, testCase)
}

func (f *fixture) testStep(s step, config string) resource.TestStep {
	if s.do == refresh {
		return resource.TestStep{RefreshState: true, ExpectNonEmptyPlan: s.unsettled}
	}
	checks := slices.Clone(s.planChecks)
	if s.plans != "" {
		checks = append(checks, plancheck.ExpectResourceAction("helm_release.test", s.plans))
	}
	result := resource.TestStep{
		Config:   f.expand(fmt.Sprintf("provider \"helm\" {\n%s\n}\n%s", f.provider, config)),
		PlanOnly: s.do == plan, Destroy: s.do == destroy, ExpectNonEmptyPlan: s.unsettled,
	}
	if s.do == plan {
		result.ConfigPlanChecks.PostApplyPostRefresh = checks
		result.ExpectNonEmptyPlan = s.unsettled || s.plans != "" && s.plans != noop
	} else {
		result.ConfigPlanChecks.PreApply = checks
	}
	return result
}

func (f *fixture) checkOutcome(s step, failure error, warnings string) {
	switch {
	case failure == nil && s.fails != nil:
		f.Fatalf("no error, want %q", s.fails)
	case failure != nil && s.fails == nil:
		f.Fatal(failure)
	case failure != nil:
		f.contains(failure.Error(), append(s.fails, "!inconsistent result", "!invalid result", "!panicked")...)
	}
	if f.contains(warnings, s.warns...); s.quiet && warnings != "" {
		f.Fatalf("want no warning, got:\n%s", warnings)
	}
}

type transcript struct {
	mu       sync.Mutex
	warnings string
}

func (t *transcript) add(diagnostics []*tfprotov6.Diagnostic) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, d := range diagnostics {
		if d.Severity == tfprotov6.DiagnosticSeverityWarning {
			t.warnings += d.Summary + "\n" + d.Detail + "\n"
		}
	}
}

func (t *transcript) take() (warnings string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	warnings, t.warnings = t.warnings, ""
	return warnings
}

// listener is the provider, with its warnings overheard.
type listener struct {
	tfprotov6.ProviderServer
	heard *transcript
}

func (l listener) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	resp, err := l.ProviderServer.ReadResource(ctx, req)
	l.heard.add(resp.Diagnostics)
	return resp, err
}

func (l listener) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	resp, err := l.ProviderServer.PlanResourceChange(ctx, req)
	l.heard.add(resp.Diagnostics)
	return resp, err
}

func (l listener) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	resp, err := l.ProviderServer.ApplyResourceChange(ctx, req)
	l.heard.add(resp.Diagnostics)
	return resp, err
}

func (l listener) ReadDataSource(ctx context.Context, req *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	resp, err := l.ProviderServer.ReadDataSource(ctx, req)
	l.heard.add(resp.Diagnostics)
	return resp, err
}
