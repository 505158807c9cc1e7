package mdxparse

import (
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
)

func TestMain(m *testing.M) { olaptest.RunSeeded(m) }
