// Package js holds the JavaScript that runs in the sandbox before a script does.
package js

import "embed"

// Runtime is the source of runtime.js, which loads the other files.
//
//go:embed runtime.js
var Runtime string

// Modules holds the files that runtime.js loads, and in backports those that replace the engine's built-ins.
//
//go:embed arguments.js encoder.js globals.js json.js web/*.js backports/*.js
var Modules embed.FS
