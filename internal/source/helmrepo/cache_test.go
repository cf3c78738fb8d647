package helmrepo

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcharts"
)

func TestACachedVersionCostsNoRequestAndOutlivesItsRepository(t *testing.T) {
	eachKind(t, testcharts.Options{}, func(t *testing.T, s *testcharts.Server) {
		archive, ref, dir := s.Add(app("1.0.0")).Archive, appAt(s.URL, "1.0.0"), t.TempDir()
		inMemory := New(Options{})
		wantArchive(t, inMemory, ref, archive)
		wantArchive(t, New(Options{CacheDir: dir}), ref, archive)
		before := s.Requests()
		for range 2 {
			wantArchive(t, inMemory, ref, archive)
			wantArchive(t, New(Options{CacheDir: dir}), ref, archive)
			s.Stop()
		}
		if s.Requests() != before {
			t.Errorf("%d more requests", s.Requests()-before)
		}
	})
}

func TestAVersionThatTheIndexSpellsWithAVIsCachedToo(t *testing.T) {
	s, c := testcharts.NewHTTP(t, testcharts.Options{}), New(Options{})
	c.listings.lifetime = 0
	archive := s.Add(app("v1.0.0")).Archive
	wantArchive(t, c, appAt(s.URL, "1.0.0"), archive)
	s.Stop()
	wantArchive(t, c, appAt(s.URL, "1.0.0"), archive)
}

func TestATenantGetsNothingThatAnothersCredentialsFetched(t *testing.T) {
	eachKind(t, testcharts.Options{Username: "ann", Password: secret}, func(t *testing.T, s *testcharts.Server) {
		archive, c := s.Add(app("1.0.0")).Archive, New(Options{CacheDir: t.TempDir()})
		for _, version := range []string{"1.0.0", "^1"} {
			wantArchive(t, c, appAt(s.URL, version), archive, login(s.URL))
			_ = wantFailure(t, c, appAt(s.URL, version), "access denied")
			_ = wantFailure(t, c, appAt(s.URL, version), "access denied", Access{URL: s.URL, Username: "ann", Password: "guess"})
		}
		knowsTheDigest := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/index.yaml" {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = w.Write(indexOf("a.tgz", digestOf(archive)))
		})
		_ = wantFailure(t, c, appAt(knowsTheDigest, "1.0.0"), "the archive: not found")
	})
}

func TestACorruptEntryIsFetchedAgainAndMended(t *testing.T) {
	eachKind(t, testcharts.Options{}, func(t *testing.T, s *testcharts.Server) {
		archive, ref, dir := s.Add(app("1.0.0")).Archive, appAt(s.URL, "1.0.0"), t.TempDir()
		c := New(Options{CacheDir: dir})
		wantArchive(t, c, ref, archive)
		for _, suffix := range []string{archiveSuffix, keySuffix} {
			files, _ := filepath.Glob(filepath.Join(dir, "*"+suffix))
			if len(files) != 1 || os.WriteFile(files[0], archive[:20], 0o600) != nil {
				t.Fatalf("cannot damage %v", files)
			}
			wantArchive(t, c, ref, archive)
		}
		s.Stop()
		wantArchive(t, c, ref, archive)
	})
}

func TestACacheThatCannotBeWrittenFailsNothing(t *testing.T) {
	s := testcharts.NewHTTP(t, testcharts.Options{})
	wantArchive(t, New(Options{CacheDir: filepath.Join(os.DevNull, "x")}), appAt(s.URL, ""), s.Add(app("1.0.0")).Archive)
}

func TestARangesListingIsReusedForAMoment(t *testing.T) {
	eachKind(t, testcharts.Options{}, func(t *testing.T, s *testcharts.Server) {
		old, patient, hasty := s.Add(app("1.0.0")).Archive, New(Options{}), New(Options{})
		patient.listings.lifetime, hasty.listings.lifetime = time.Hour, time.Millisecond
		wantArchive(t, patient, appAt(s.URL, "^1"), old)
		wantArchive(t, hasty, appAt(s.URL, "^1"), old)
		newer, before := s.Add(app("1.1.0")).Archive, s.Requests()
		wantArchive(t, patient, appAt(s.URL, "^1"), old)
		if s.Requests() != before {
			t.Errorf("%d more requests", s.Requests()-before)
		}
		wantArchive(t, patient, appAt(s.URL, "1.1.0"), newer)
		for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(5 * time.Millisecond) {
			if got, _, _ := hasty.Fetch(t.Context(), appAt(s.URL, "^1"), nil); bytes.Equal(got.Archive, newer) {
				break
			} else if time.Now().After(deadline) {
				t.Fatal("the new version never showed")
			}
		}
	})
}

func TestConcurrentFetchesShareTheirRequests(t *testing.T) {
	s, c := testcharts.NewHTTP(t, testcharts.Options{}), New(Options{})
	c.listings.lifetime = time.Hour
	archive := s.Add(app("1.0.0")).Archive
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			got, _, err := c.Fetch(t.Context(), appAt(s.URL, "^1"), nil)
			if err != nil || !bytes.Equal(got.Archive, archive) {
				t.Errorf("another archive, or %v", err)
			}
			clear(got.Archive) // each caller owns its copy
		})
	}
	group.Wait()
	if s.Requests() != 2 {
		t.Errorf("%d requests for an index and an archive", s.Requests())
	}
}

func TestAFullStoreDropsWhatWasUsedLongestAgo(t *testing.T) {
	dir, data := t.TempDir(), make([]byte, 2*blockSize)
	foreign := filepath.Join(dir, "notes.txt")
	if err := os.WriteFile(foreign, data, 0o600); err != nil {
		t.Fatal(err)
	}
	a, b, c := digestOf([]byte("a"))+archiveSuffix, digestOf([]byte("b"))+archiveSuffix, digestOf([]byte("c"))+archiveSuffix
	for _, s := range []store{newMemoryStore(5 * blockSize), &diskStore{dir: dir, limit: 5 * blockSize}} {
		for _, step := range []func(){func() { s.write(a, data) }, func() { s.write(b, data) }, func() { s.read(a) }, func() { s.write(c, data) }} {
			step()
			time.Sleep(20 * time.Millisecond) // files' times are coarse
		}
		for name, want := range map[string]bool{a: true, b: false, c: true} {
			if _, found := s.read(name); found != want {
				t.Errorf("%T: %s is there: %t", s, name, found)
			}
		}
	}
	if _, err := os.Stat(foreign); err != nil {
		t.Error(err)
	}
}
