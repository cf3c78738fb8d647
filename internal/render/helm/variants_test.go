package helm

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestEachUnstableValueDiffersInAFurtherRendering(t *testing.T) {
	for expression, runs := range map[string]int{
		`uuidv4`: 1, `randBytes 8`: 1, `htpasswd "a" "b"`: 1, `bcrypt "a"`: 1, `(genCA "a" 1).Cert`: 1, `genPrivateKey "ecdsa"`: 1, `encryptAES "a" "b"`: 1,
		`randInt 0 2`: 30, `shuffle "ab"`: 30, `randNumeric 1`: 30, `randAlpha 9 | lower | trunc 1`: 30, `randAscii 1`: 1,
		`now | date "2006"`: 1, `now | date "Jan"`: 1, `now | date "02"`: 1, `now | date "Mon"`: 1, `now | date "15"`: 1, `now | unixEpoch`: 1,
		`date "2006" "not a time"`: 1, `htmlDate nil`: 1, `ago 1`: 1, `toDate "2006" "2001" | durationRound`: 1, `tpl (print "{{ uuid" "v4 }}") .`: 1,
	} {
		for range runs {
			r := mustRender(t, inFolder(templated("a: 1\n---\nb: {{ "+expression+" | quote }}")))
			differs := func(i int) bool {
				return slices.ContainsFunc(r.Variants, func(other []Manifest) bool { return !bytes.Equal(other[i].Text, r.Manifests[i].Text) })
			}
			if differs(0) || !differs(1) || len(r.Variants) > 2 {
				t.Fatalf("%v: %v, then %v", expression, r.Manifests, r.Variants)
			}
		}
	}
}

func TestAStableChartHasNoFurtherRendering(t *testing.T) {
	for _, text := range []string{
		`a: {{ $unused := randAlpha 5 }}1`,
		`a: {{ randInt 1 2 }}{{ shuffle "aa" }}{{ randAlpha 0 }}`,
		`a: {{ $_ := uuidv4 }}{{ $_ := set .Values.m "n" (add1 .Values.m.n) }}{{ .Values.m.n }}`,
		hook("test") + " # {{ uuidv4 }}",
	} {
		if again := mustRender(t, inFolder(files{"templates/a.yaml": text, "values.yaml": "m: {'n': 1}"})).Variants; again != nil {
			t.Errorf("%v: %v", text, again)
		}
	}
}

func TestAChartThatCallsNothingUnstableIsRenderedOnce(t *testing.T) {
	r, err := prepareRelease(inFolder(templated(`a: {{ if false }}{{ uuidv4 }}{{ end }}{{ date "2006" 0 }} now`)))
	if err != nil {
		t.Fatal(err)
	}
	chance := newRandomSource(nil, 0)
	if _, err := r.render(chance.functions()); err != nil || chance.used {
		t.Errorf("used: %t, %v", chance.used, err)
	}
}

func TestKeysAndValuesAreSorted(t *testing.T) {
	wantManifests(t, inFolder(templated(`{{ $d := dict "e" 5 "b" 2 "d" 4 "a" 1 "c" 3 }}a: {{ keys $d }} # {{ values $d }}`)),
		"templates/a.yaml: a: [a b c d e] # [1 2 3 4 5]")
}

func TestASetOfManifestsThatVariesIsAFault(t *testing.T) {
	for _, text := range []string{`{{ if randInt 0 2 }}a: 1{{ end }}`, `kind: K{{ randAlpha 3 }}`} {
		wantError(t, inFolder(files{"templates/a.yaml": "a: 1", "templates/b.yaml": text}), "templates/b.yaml: which objects it renders depends on chance")
	}
}

func TestAChartMayRefuseOneShiftedDateButNotBoth(t *testing.T) {
	const day = 24 * 60 * 60
	late := fmt.Sprintf(`{{ if gt now.Unix %d }}{{ fail "late" }}{{ end }}a: {{ now.Year }}`, time.Now().Unix()+day)
	if again := mustRender(t, inFolder(templated(late))).Variants; len(again) != 1 {
		t.Errorf("%v", again)
	}
	early := fmt.Sprintf(`{{ if lt now.Unix %d }}{{ fail "early" }}{{ end }}`, time.Now().Unix()-day)
	wantError(t, inFolder(templated(late+early)), "at another time: early")
}
