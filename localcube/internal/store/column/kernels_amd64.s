//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func unpackAVX2(dst []uint32, src *byte, width int, r *recipe, mask, most uint32)
TEXT ·unpackAVX2(SB), NOSPLIT, $0-56
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         src+24(FP), SI
	MOVQ         width+32(FP), DX
	MOVQ         r+40(FP), AX
	VMOVDQU      recipe_shuffle(AX), Y1
	VMOVDQU      recipe_shifts(AX), Y2
	MOVQ         recipe_half(AX), BX
	MOVL         mask+48(FP), AX
	VMOVD        AX, X3
	VPBROADCASTD X3, Y3
	MOVL         most+52(FP), AX
	VMOVD        AX, X4
	VPBROADCASTD X4, Y4
	SHRQ         $3, CX
	JZ           done
	PCALIGN      $32

loop:
	PREFETCHT0  1024(SI)
	VMOVDQU     (SI), X0
	VINSERTI128 $1, (SI)(BX*1), Y0, Y0
	VPSHUFB     Y1, Y0, Y0
	VPSRLVD     Y2, Y0, Y0
	VPAND       Y3, Y0, Y0
	VPMINUD     Y4, Y0, Y0
	VMOVDQU     Y0, (DI)
	ADDQ        DX, SI
	ADDQ        $32, DI
	DECQ        CX
	JNZ         loop

done:
	VZEROUPPER
	RET

// AHEAD starts to fetch the value of row R10+n of the list.
#define AHEAD(n) \
	MOVL       (4*n)(BX)(R10*4), R8; \
	IMULL      DX, R8;               \
	SHRL       $3, R8;               \
	PREFETCHT0 (R9)(R8*1)

// func gatherAVX2(dst []uint32, src *byte, rows *uint32, from, width int, mask, most uint32)
TEXT ·gatherAVX2(SB), NOSPLIT, $0-64
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         src+24(FP), SI
	MOVQ         rows+32(FP), BX
	MOVQ         from+40(FP), AX
	VMOVD        AX, X5
	VPBROADCASTD X5, Y5
	MOVQ         width+48(FP), AX
	VMOVD        AX, X6
	VPBROADCASTD X6, Y6
	MOVL         mask+56(FP), AX
	VMOVD        AX, X7
	VPBROADCASTD X7, Y7
	MOVL         most+60(FP), AX
	VMOVD        AX, X8
	VPBROADCASTD X8, Y8
	VPCMPEQD     Y9, Y9, Y9
	VPSRLD       $29, Y9, Y9         // 7
	MOVQ         width+48(FP), DX
	MOVQ         from+40(FP), R9
	IMULQ        DX, R9
	SHRQ         $3, R9
	ADDQ         SI, R9              // where row from is
	XORQ         AX, AX
	PCALIGN      $32

loop:
	LEAQ 64(AX), R10 // far enough ahead for a miss of the cache to end
	CMPQ R10, CX
	JAE  fetch
	AHEAD(0)
	AHEAD(1)
	AHEAD(2)
	AHEAD(3)
	AHEAD(4)
	AHEAD(5)
	AHEAD(6)
	AHEAD(7)

fetch:
	VPADDD     (BX)(AX*4), Y5, Y0
	VPMULLD    Y6, Y0, Y0         // each value's first bit
	VPSRLD     $3, Y0, Y1
	VPAND      Y9, Y0, Y0
	VPCMPEQD   Y2, Y2, Y2
	VPXOR      Y3, Y3, Y3
	VPGATHERDD Y2, (SI)(Y1*1), Y3
	VPSRLVD    Y0, Y3, Y3
	VPAND      Y7, Y3, Y3
	VPMINUD    Y8, Y3, Y3
	VMOVDQU    Y3, (DI)(AX*4)
	ADDQ       $8, AX
	CMPQ       AX, CX
	JB         loop
	VZEROUPPER
	RET

// The macros below are the parts of selectAVX512.

// OFFSETS sets Z0 to the next 16 offsets, and Z1 to the numbers of their words in the set, which has 128 of 32 bits.
#define OFFSETS \
	PREFETCHT0 2048(SI);     \
	VMOVDQU8.Z (SI), K7, Z0; \
	VPERMB     Z0, Z16, Z0;  \
	VPSRLVD    Z17, Z0, Z0;  \
	VPANDD     Z18, Z0, Z0;  \
	VPMINUD    Z19, Z0, Z0;  \
	VPSRLD     $5, Z0, Z1

// WORDS sets a register to those words, from the 32 in two others.
#define WORDS(low, high, to) \
	VMOVDQA32 Z1, to; \
	VPERMI2D  high, low, to

// KEEP appends the rows whose offsets have their bit in the words of Z2, and turns to the next 16.
#define KEEP \
	VPRORVD       Z0, Z2, Z2;     \
	VPTESTMD      Z20, Z2, K1;    \
	VPCOMPRESSD.Z Z21, K1, Z2;    \
	VMOVDQU32     Z2, (DI)(DX*4); \
	KMOVW         K1, AX;         \
	POPCNTL       AX, AX;         \
	ADDQ          AX, DX;         \
	VPADDD        Z22, Z21, Z21;  \
	ADDQ          BX, SI;         \
	CMPQ          SI, CX

// func selectAVX512(dst *uint32, src []byte, from, width int, most uint32, set *OffsetSet, lanes *[vectorRows]uint32) int
TEXT ·selectAVX512(SB), NOSPLIT, $0-80
	MOVQ dst+0(FP), DI
	MOVQ src_base+8(FP), SI
	MOVQ src_len+16(FP), CX
	ADDQ SI, CX
	MOVQ width+40(FP), BX
	XORQ DX, DX             // rows kept

	// Z21 has the rows in hand. Z16 brings each value's four bytes to its lane, and Z17 has its first bit there.
	MOVQ         lanes+64(FP), AX
	VMOVDQU32    (AX), Z0
	MOVQ         from+32(FP), AX
	VPBROADCASTD AX, Z21
	VPADDD       Z0, Z21, Z21
	VPBROADCASTD BX, Z1
	VPMULLD      Z1, Z0, Z0
	MOVL         $7, AX
	VPBROADCASTD AX, Z17
	VPANDD       Z0, Z17, Z17
	VPSRLD       $3, Z0, Z0
	MOVL         $0x01010101, AX
	VPBROADCASTD AX, Z1
	VPMULLD      Z1, Z0, Z0
	MOVL         $0x03020100, AX
	VPBROADCASTD AX, Z16
	VPADDD       Z0, Z16, Z16

	// Z18 masks a value, and K7 the bytes of 16.
	MOVQ         $-1, R8
	BZHIQ        BX, R8, AX
	VPBROADCASTD AX, Z18
	ADDQ         BX, BX
	BZHIQ        BX, R8, AX
	KMOVQ        AX, K7

	MOVL         most+48(FP), R8
	VPBROADCASTD R8, Z19
	MOVL         $1, AX
	VPBROADCASTD AX, Z20
	MOVL         $16, AX
	VPBROADCASTD AX, Z22
	MOVQ         set+56(FP), R9
	VMOVDQU32    (R9), Z24
	VMOVDQU32    64(R9), Z25
	CMPL         R8, $1024
	JAE          wide
	PCALIGN      $32

narrow:
	OFFSETS
	WORDS(Z24, Z25, Z2)
	KEEP
	JB  narrow
	JMP done

wide:
	VMOVDQU32    128(R9), Z26
	VMOVDQU32    192(R9), Z27
	VMOVDQU32    256(R9), Z28
	VMOVDQU32    320(R9), Z29
	VMOVDQU32    384(R9), Z30
	VMOVDQU32    448(R9), Z31
	MOVL         $1024, AX
	VPBROADCASTD AX, Z14
	VPADDD       Z14, Z14, Z23
	PCALIGN      $32

loop:
	OFFSETS
	WORDS(Z24, Z25, Z2)
	WORDS(Z26, Z27, Z3)
	WORDS(Z28, Z29, Z4)
	WORDS(Z30, Z31, Z5)
	VPTESTMD  Z14, Z0, K2
	VPTESTMD  Z23, Z0, K3
	VMOVDQA32 Z3, K2, Z2
	VMOVDQA32 Z5, K2, Z4
	VMOVDQA32 Z4, K3, Z2
	KEEP
	JB        loop

done:
	MOVQ DX, ret+72(FP)
	VZEROUPPER
	RET
