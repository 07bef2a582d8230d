package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// runSoak runs all workloads concurrently against one gateway, and prints its resource usage after each round.
func runSoak(args []string) error {
	flags := flag.NewFlagSet("soak", flag.ExitOnError)
	rounds := flags.Int("rounds", 10, "number of rounds")
	duration := flags.Duration("d", time.Minute, "time for each round")
	clients := flags.Int("clients", 32, "concurrent clients")
	token := flags.String("token", defaultToken, "bearer token")
	metricsToken := flags.String("metrics", "", "the gateway's HARBOR_METRICS_TOKEN")
	_ = flags.Parse(args) // it exits on an error
	if flags.NArg() != 1 {
		return errors.New("usage: loadgen soak [flags] URL")
	}
	stop, err := startBackend()
	if err != nil {
		return err
	}
	defer stop()

	g := newGateway(flags.Arg(0), *token)
	fmt.Println("round\truns\tfailed\trss_mib\tgoroutines\tdescriptors\tfirst_error")
	for round := range *rounds {
		r := g.measureLoad(*clients, *duration, workloads...)
		metrics, err := g.fetchMetrics(*metricsToken)
		if err != nil {
			return err
		}
		fmt.Printf("%d\t%d\t%d\t%.0f\t%.0f\t%.0f\t%.120s\n", round+1, len(r.latencies), r.failed,
			parseGauge(metrics, "process_resident_memory_bytes")/(1<<20), parseGauge(metrics, "go_goroutines"),
			parseGauge(metrics, "process_open_fds"), r.firstError)
	}
	return nil
}

func (g *gateway) fetchMetrics(token string) ([]byte, error) {
	req, _ := http.NewRequest(http.MethodGet, strings.TrimSuffix(g.url, "/mcp")+"/metrics", nil)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := g.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("/metrics returned %s; pass its token with -metrics", resp.Status)
	}
	return io.ReadAll(resp.Body)
}

// parseGauge returns -1 for a metric that the gateway's system does not have.
func parseGauge(metrics []byte, name string) float64 {
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(metrics)
	if match == nil {
		return -1
	}
	value, _ := strconv.ParseFloat(string(match[1]), 64)
	return value
}
