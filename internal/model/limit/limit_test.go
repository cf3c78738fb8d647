package limit

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualStatesEveryLimitWithItsDefault(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/limits.md")
	if err != nil {
		t.Fatal(err)
	}
	var stated []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| (\\d\\w*) \\|").FindAllStringSubmatch(string(page), -1) {
		stated = append(stated, row[1]+"="+row[2])
	}
	if got := strings.Join(stated, ","); got != Settings() {
		t.Errorf("the manual states\n%s\nand the limits are\n%s", got, Settings())
	}
}

func TestASettingIsAWholeQuantityInRange(t *testing.T) {
	defer func(before string) { _ = Flag{}.Set(before) }(Settings())
	for setting, want := range map[string]string{
		"file-size=1536Ki": "1536 KiB", "file-size=2Gi": "2 GiB", "objects=20,file-size=1M": "1000000 bytes", "file-size=1.5Gi": "1536 MiB",
		"file-size": "", "file-size=0": "", "file-size=10.5": "", "file-size=8Ei": "", "file-size=big": "", "size=1Mi": "", "": "",
	} {
		err := Flag{}.Set(setting)
		wrongValue := err == nil && FileSize.String() != want
		if (err != nil) != (want == "") || wrongValue {
			t.Errorf("%q gives %s, %v; want %q", setting, FileSize, err, want)
		}
	}
}
