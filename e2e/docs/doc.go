// Package docs runs the examples in the manual with the real program, and follows its links.
package docs
