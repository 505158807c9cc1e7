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
