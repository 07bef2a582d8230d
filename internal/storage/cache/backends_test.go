package cache

import (
	"slices"
	"testing"

	"harbor/internal/config"
)

func TestRegisteredBackendReadsItsVariables(t *testing.T) {
	var address string
	backends["other"] = func(settings config.Cache) (backend, error) {
		address = settings.Variable("OTHER_ADDRESS")
		return newMemory(settings)
	}
	defer delete(backends, "other")
	env := map[string]string{"TOKEN_CACHE_TYPE": "other", "TOKEN_CACHE_OTHER_ADDRESS": "here"}
	lookupEnv := func(name string) (string, bool) { return env[name], env[name] != "" }
	settings, err := config.LoadSettings(config.Flags{}, lookupEnv)
	if err != nil {
		t.Fatal(err)
	}
	c, err := OpenCache(Options{Backend: settings.TokenCache})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if types := slices.Sorted(ListTypes()); address != "here" || !slices.Contains(types, "other") {
		t.Errorf("the address is %q, and the types %q", address, types)
	}
}
