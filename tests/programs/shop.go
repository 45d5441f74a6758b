// shop ROUNDS MILLISECONDS: serves orders for so long. Each is hashed once to be stored, and ROUNDS times to be audited.
package main

import (
	"os"
	"strconv"
	"time"
)

var sink uint64

//go:noinline
func hash() {
	for i := uint64(0); i < 100000; i++ {
		sink = sink*31 + i
	}
}

//go:noinline
func storeOrder() {
	for i := 0; i < 4; i++ {
		hash()
	}
}

//go:noinline
func auditOrder(rounds int) {
	for i := 0; i < rounds; i++ {
		hash()
	}
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	milliseconds, _ := strconv.Atoi(os.Args[2])
	for end := time.Now().Add(time.Duration(milliseconds) * time.Millisecond); time.Now().Before(end); {
		storeOrder()
		auditOrder(rounds)
	}
}
