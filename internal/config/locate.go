package config

import "fmt"

// LocateNameError adds the file and line that set s.Name to err.
func (s *Service) LocateNameError(err error) error {
	if !s.nameNode.IsPresent() {
		return fmt.Errorf(`%s: %w; rename the directory, or set "name" in config.json`, s.Dir, err)
	}
	return s.nameNode.wrapError(err)
}

// LocateRuleError gives err the file and line of Policy.Rules[i], which may have come
// from gatewayFile. It reads that file again, so that a load pays nothing for it.
func (s *Service) LocateRuleError(i int, gatewayFile string, err error) error {
	file, shared := s.File, s.Policy.Rules[i].Shared
	if shared {
		file = gatewayFile
	}
	owner, readErr := readDocument(file)
	if readErr != nil {
		return readErr
	}
	if shared {
		owner = owner.getChild("defaults")
	}
	for _, server := range owner.getChild("servers").listItems() {
		if server.GetMember("alias").GetText() == s.Name {
			owner = server
		}
	}
	rules := owner.getChild("policy", "rules").listItems()
	if !shared {
		i -= len(s.Policy.Rules) - len(rules)
	}
	if i < 0 || i >= len(rules) { // the file has changed since
		return owner.wrapError(err)
	}
	return rules[i].wrapError(err)
}
