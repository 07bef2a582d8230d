// Package onboarding tests the binary as a new user encounters it: the first services,
// file encodings and whitespace, and each documented limit.
package onboarding
