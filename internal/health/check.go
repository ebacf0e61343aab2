package health

import (
	"errors"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"

	"terraform.local/terraform-provider-helm/internal/manifest"
)

// CostLimit bounds one evaluation. It is what Kubernetes allows one validation rule.
const CostLimit = 1_000_000

// Check replaces the built-in rule for the objects that it selects.
type Check struct {
	manifest.Selector
	// Failed may be nil.
	Ready, Failed *Expression
}

// Expression is a CEL condition over an object's top-level fields.
type Expression struct{ program cel.Program }

var baseEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings())
})

// Compile checks an expression as far as that is possible without an object.
func Compile(source string) (*Expression, error) {
	env, err := baseEnvironment()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	// Any name may be a top-level field of some kind.
	var fields []cel.EnvOption
	for _, name := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		if _, isType := env.CELTypeProvider().FindIdent(name.AsIdent()); !isType {
			fields = append(fields, cel.Variable(name.AsIdent(), cel.DynType))
		}
	}
	if env, err = env.Extend(fields...); err != nil {
		return nil, err
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("it gives a %s, not true or false", result)
	}
	program, err := env.Program(checked, cel.CostLimit(CostLimit))
	return &Expression{program: program}, err
}

// evaluate returns why the expression is not true yet, or an error if it never can be evaluated.
func (e *Expression) evaluate(o *manifest.Object) (holds bool, notYet string, err error) {
	result, _, err := e.program.Eval(o.Object)
	if cancelled := (interpreter.EvalCancelledError{}); errors.As(err, &cancelled) {
		return false, "", fmt.Errorf("it costs more than the limit of %d", CostLimit)
	}
	if err != nil {
		return false, err.Error(), nil //nolint:nilerr // A field that is not there yet.
	}
	holds, isBool := result.Value().(bool)
	if !isBool {
		return false, "", fmt.Errorf("it gives a %s, not true or false", result.Type().TypeName())
	}
	return holds, "", nil
}

func (c Check) judge(o Observation) Verdict {
	if verdict, outdated := outdatedStatus(o); outdated {
		return verdict
	}
	if c.Failed != nil {
		failed, _, err := c.Failed.evaluate(o.Live)
		if err != nil {
			return failedForGood("its failed check cannot be evaluated", err.Error())
		}
		if failed {
			return failedForGood("its failed check is true", "")
		}
	}
	holds, notYet, err := c.Ready.evaluate(o.Live)
	if err != nil {
		return failedForGood("its ready check cannot be evaluated", err.Error())
	}
	if !holds {
		return progressing("its ready check is not true", notYet)
	}
	return ready
}
