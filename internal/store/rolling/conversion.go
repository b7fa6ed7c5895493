package rolling

import (
	"errors"
	"fmt"
	"io"

	"flume-agent/internal/format/lzo"
	"flume-agent/internal/format/parquet"
)

// Conversion is how a staged file becomes the finished one. It is for the formats that cannot be read before their end.
type Conversion string

// The conversions. Their values are stored in staged files.
const (
	AsItIs    Conversion = ""
	ToParquet Conversion = "parquet"
	ToLzop    Conversion = "lzop"
)

// apply returns how many damaged bytes it left out.
func (c Conversion) apply(dst io.Writer, staged io.Reader) (skipped int64, err error) {
	switch c {
	case AsItIs:
		_, err = io.Copy(dst, staged)
		return 0, err
	case ToParquet:
		return parquet.Convert(dst, staged)
	case ToLzop:
		return 0, lzo.Convert(dst, staged)
	default:
		return 0, fmt.Errorf("a later release staged it, in the format %.20q", c)
	}
}

func isDamagedPreamble(err error) bool { return errors.Is(err, parquet.ErrDamaged) }
