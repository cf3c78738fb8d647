package versions

import (
	"slices"
	"testing"

	"github.com/Masterminds/semver/v3"
)

func TestTheHighestBuildOfTheHighestCompleteVersionWins(t *testing.T) {
	within, err := semver.NewConstraint("<2")
	if err != nil {
		t.Fatal(err)
	}
	tags := []string{"1.9.0", "v1.10.0+9", "1.11", "2.0.0", "latest", "v1.10.0+10", "1.12.0-rc.1"}
	tied := Highest(tags, within, OfTag)
	if want := []string{"v1.10.0+9", "v1.10.0+10"}; !slices.Equal(tied, want) {
		t.Fatalf("the highest are %q, want %q", tied, want)
	}
	if got := slices.MaxFunc(tied, CompareBuilds); got != "v1.10.0+10" {
		t.Errorf("the last build is %s", got)
	}
}
