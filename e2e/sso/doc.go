// Package sso tests sign-in with a real OpenID provider, a real browser and two replicas.
package sso
