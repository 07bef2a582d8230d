// Package bench times the real program through each interface that users call.
// docs/performance.md has the commands and the figures.
package bench
