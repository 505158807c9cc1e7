//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// LOOKUP sets Y2 to the entries of table BX for the eight offsets at row AX of SI.
#define LOOKUP \
	VMOVDQU    (SI)(AX*4), Y0; \
	VPCMPEQD   Y1, Y1, Y1;     \
	VPXOR      Y2, Y2, Y2;     \
	VPGATHERDD Y1, (BX)(Y0*4), Y2

// func addLookupsAVX2(cells []uint32, offsets, table *uint32)
TEXT ·addLookupsAVX2(SB), NOSPLIT, $0-40
	MOVQ    cells_base+0(FP), DI
	MOVQ    cells_len+8(FP), CX
	MOVQ    offsets+24(FP), SI
	MOVQ    table+32(FP), BX
	XORQ    AX, AX
	PCALIGN $32

loop:
	LOOKUP
	VPADDD  (DI)(AX*4), Y2, Y2
	VMOVDQU Y2, (DI)(AX*4)
	ADDQ    $8, AX
	CMPQ    AX, CX
	JB      loop
	VZEROUPPER
	RET

// func keepAdmittedAVX2(rows []uint32, cells, offsets, table *uint32, packs *[256][8]uint8) int
TEXT ·keepAdmittedAVX2(SB), NOSPLIT, $0-64
	MOVQ    rows_base+0(FP), R8
	MOVQ    rows_len+8(FP), CX
	MOVQ    cells+24(FP), DI
	MOVQ    offsets+32(FP), SI
	MOVQ    table+40(FP), BX
	MOVQ    packs+48(FP), R9
	XORQ    AX, AX
	XORQ    DX, DX            // rows kept
	PCALIGN $32

loop:
	LOOKUP
	VMOVMSKPS Y2, R10
	VPADDD    (DI)(AX*4), Y2, Y2
	VPMOVZXBD (R9)(R10*8), Y3
	VPERMD    Y2, Y3, Y2
	VPERMD    (R8)(AX*4), Y3, Y4
	VMOVDQU   Y2, (DI)(DX*4)
	VMOVDQU   Y4, (R8)(DX*4)
	XORL      $255, R10
	POPCNTL   R10, R10
	ADDQ      R10, DX
	ADDQ      $8, AX
	CMPQ      AX, CX
	JB        loop
	MOVQ      DX, ret+56(FP)
	VZEROUPPER
	RET

// The kernels below share these registers: DI the accumulator of cell 0, BX the bytes
// of a cell, SI the cells, AX the row, CX the number of rows, DX the addends.

// PLACE sets R12 to the distance of the cell of row AX+n.
#define PLACE(n) \
	MOVL  (4*n)(SI)(AX*4), R12; \
	IMULQ BX, R12

#define ADD_SCALAR(n) \
	PLACE(n);                   \
	MOVL (4*n)(R8)(AX*4), R10;  \
	ADDQ R9, R10;               \
	ADDQ R10, (DI)(R12*1)

#define ADD_VECTOR(n, v) \
	PLACE(n);                  \
	VPADDQ  (DI)(R12*1), v, v; \
	VMOVDQU v, (DI)(R12*1)

#define ADDEND(n, list, bases) \
	MOVQ         (n*addend__size+addend_offsets)(DX), list; \
	VPBROADCASTQ (n*addend__size+addend_base)(DX), bases

// PAIRS sets even to two addends' values for rows 0 and 2, and odd to those for rows 1 and 3.
#define PAIRS(first, firstBases, second, secondBases, even, odd) \
	VPMOVZXDQ   (first)(AX*4), Y0;   \
	VPMOVZXDQ   (second)(AX*4), Y1;  \
	VPADDQ      firstBases, Y0, Y0;  \
	VPADDQ      secondBases, Y1, Y1; \
	VPUNPCKLQDQ Y1, Y0, even;        \
	VPUNPCKHQDQ Y1, Y0, odd

// func addOneAMD64(acc *int64, stride int, cells []uint32, addends *addend)
TEXT ·addOneAMD64(SB), NOSPLIT, $0-48
	MOVQ    acc+0(FP), DI
	MOVQ    stride+8(FP), BX
	MOVQ    cells_base+16(FP), SI
	MOVQ    cells_len+24(FP), CX
	MOVQ    addends+40(FP), DX
	MOVQ    addend_offsets(DX), R8
	MOVQ    addend_base(DX), R9
	SHLQ    $3, BX
	XORQ    AX, AX
	PCALIGN $32

loop:
	ADD_SCALAR(0)
	ADD_SCALAR(1)
	ADD_SCALAR(2)
	ADD_SCALAR(3)
	ADDQ $4, AX
	CMPQ AX, CX
	JB   loop
	RET

// func addTwoAVX2(acc *int64, stride int, cells []uint32, addends *addend)
TEXT ·addTwoAVX2(SB), NOSPLIT, $0-48
	MOVQ    acc+0(FP), DI
	MOVQ    stride+8(FP), BX
	MOVQ    cells_base+16(FP), SI
	MOVQ    cells_len+24(FP), CX
	MOVQ    addends+40(FP), DX
	ADDEND(0, R8, Y10)
	ADDEND(1, R9, Y11)
	SHLQ    $3, BX
	XORQ    AX, AX
	PCALIGN $32

loop:
	PAIRS(R8, Y10, R9, Y11, Y2, Y3)
	VEXTRACTI128 $1, Y2, X4
	VEXTRACTI128 $1, Y3, X5
	ADD_VECTOR(0, X2)
	ADD_VECTOR(1, X3)
	ADD_VECTOR(2, X4)
	ADD_VECTOR(3, X5)
	ADDQ         $4, AX
	CMPQ         AX, CX
	JB           loop
	VZEROUPPER
	RET

// func addFourAVX2(acc *int64, stride int, cells []uint32, addends *addend)
TEXT ·addFourAVX2(SB), NOSPLIT, $0-48
	MOVQ    acc+0(FP), DI
	MOVQ    stride+8(FP), BX
	MOVQ    cells_base+16(FP), SI
	MOVQ    cells_len+24(FP), CX
	MOVQ    addends+40(FP), DX
	ADDEND(0, R8, Y10)
	ADDEND(1, R9, Y11)
	ADDEND(2, R10, Y12)
	ADDEND(3, R11, Y13)
	SHLQ    $3, BX
	XORQ    AX, AX
	PCALIGN $32

loop:
	PAIRS(R8, Y10, R9, Y11, Y2, Y3)
	PAIRS(R10, Y12, R11, Y13, Y4, Y5)
	VPERM2I128 $0x20, Y4, Y2, Y6
	VPERM2I128 $0x20, Y5, Y3, Y7
	VPERM2I128 $0x31, Y4, Y2, Y8
	VPERM2I128 $0x31, Y5, Y3, Y9
	ADD_VECTOR(0, Y6)
	ADD_VECTOR(1, Y7)
	ADD_VECTOR(2, Y8)
	ADD_VECTOR(3, Y9)
	ADDQ       $4, AX
	CMPQ       AX, CX
	JB         loop
	VZEROUPPER
	RET

// DIVIDE sets Y1 to the eight numbers of Y0, divided by a factor and a shift.
#define DIVIDE(factor, shift) \
	VPSRLQ   $32, Y0, Y2;    \
	VPMULUDQ factor, Y0, Y1; \
	VPMULUDQ factor, Y2, Y2; \
	VPSRLQ   shift, Y1, Y1;  \
	VPSRLQ   shift, Y2, Y2;  \
	VPSLLQ   $32, Y2, Y2;    \
	VPOR     Y2, Y1, Y1

// func takeDigitAVX2(codes []uint32, words *uint32, stride, radix *divisor)
TEXT ·takeDigitAVX2(SB), NOSPLIT, $0-48
	MOVQ         codes_base+0(FP), DI
	MOVQ         codes_len+8(FP), CX
	MOVQ         words+24(FP), SI
	MOVQ         stride+32(FP), AX
	VPBROADCASTQ divisor_factor(AX), Y3
	VMOVQ        divisor_shift(AX), X4
	MOVQ         radix+40(FP), AX
	VPBROADCASTQ divisor_factor(AX), Y5
	VMOVQ        divisor_shift(AX), X6
	VPBROADCASTD divisor_by(AX), Y7
	XORQ         AX, AX
	PCALIGN      $32

loop:
	VMOVDQU (SI)(AX*4), Y0
	DIVIDE(Y3, X4)
	VMOVDQA Y1, Y0
	DIVIDE(Y5, X6)
	VPMULLD Y7, Y1, Y1
	VPSUBD  Y1, Y0, Y0
	VMOVDQU Y0, (DI)(AX*4)
	ADDQ    $8, AX
	CMPQ    AX, CX
	JB      loop
	VZEROUPPER
	RET

// func rankCellsAMD64(ranks []uint32, cells *uint32, words *uint64, before *uint32)
TEXT ·rankCellsAMD64(SB), NOSPLIT, $0-48
	MOVQ    ranks_base+0(FP), DI
	MOVQ    ranks_len+8(FP), CX
	MOVQ    cells+24(FP), SI
	MOVQ    words+32(FP), R8
	MOVQ    before+40(FP), R9
	XORQ    AX, AX
	PCALIGN $32

loop:
	MOVL    (SI)(AX*4), BX
	MOVL    BX, DX
	SHRL    $6, DX
	ANDL    $63, BX
	BZHIQ   BX, (R8)(DX*8), BX
	POPCNTQ BX, BX
	ADDL    (R9)(DX*4), BX
	MOVL    BX, (DI)(AX*4)
	INCQ    AX
	CMPQ    AX, CX
	JB      loop
	RET

// func prefetchAMD64(acc *int64, stride int, cells []uint32)
TEXT ·prefetchAMD64(SB), NOSPLIT, $0-40
	MOVQ    acc+0(FP), DI
	MOVQ    stride+8(FP), BX
	MOVQ    cells_base+16(FP), SI
	MOVQ    cells_len+24(FP), CX
	SHLQ    $3, BX
	XORQ    AX, AX
	PCALIGN $32

loop:
	PLACE(0)
	PREFETCHT1 (DI)(R12*1)
	INCQ       AX
	CMPQ       AX, CX
	JB         loop
	RET
