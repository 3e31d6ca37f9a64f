; Kernels that call the functions of callees.ll. Each work-item stores one word.

declare double @on_stack(<30 x i32>, double, i8, <3 x i32>)
declare i32 @by_value(i32, ptr addrspace(5) byval(i8), ptr addrspace(5) byval([5 x i32]) align 16, i32)
declare void @through_result(ptr addrspace(5) sret({ i32, i64 }), i32)
declare [40 x i32] @large_result(i32)
; llc 23 passes the first four `inreg` words over the scratch descriptor, although its own functions expect the
; first in s16. Four words more make up for that.
declare i32 @uniform(<4 x i32> inreg, i32 inreg, i32, i64 inreg, i16 inreg, <2 x i32> inreg)
declare { <3 x i16>, i1, <2 x i4>, i48 } @narrow({ <3 x i16>, <2 x i4> }, i1, i48)
declare signext i8 @extended(i8 zeroext)
declare i32 @anywhere(ptr)
declare i32 @place(i32)

@tile = internal addrspace(3) global [384 x i32] poison

define internal i32 @item() alwaysinline {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %column = call i32 @llvm.amdgcn.workgroup.id.x()
  %row = call i32 @llvm.amdgcn.workgroup.id.y()
  %ids = insertelement <4 x i32> poison, i32 %x, i32 0
  %two = insertelement <4 x i32> %ids, i32 %y, i32 1
  %three = insertelement <4 x i32> %two, i32 %column, i32 2
  %four = insertelement <4 x i32> %three, i32 %row, i32 3
  %scaled = mul <4 x i32> %four, <i32 1, i32 48, i32 96, i32 192>
  %item = call i32 @llvm.vector.reduce.add(<4 x i32> %scaled)
  ret i32 %item
}

define internal void @put(ptr addrspace(1) %out, i32 %word) alwaysinline {
  %i = call i32 @item()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %i
  store i32 %word, ptr addrspace(1) %at
  ret void
}

; Only some lanes call.
define amdgpu_kernel void @stack(ptr addrspace(1) %out) {
  %i = call i32 @item()
  %third = urem i32 %i, 3
  %skips = icmp eq i32 %third, 0
  br i1 %skips, label %done, label %calls
calls:
  %one = insertelement <3 x i32> <i32 5, i32 6, i32 poison>, i32 %i, i32 2
  %words = shufflevector <3 x i32> %one, <3 x i32> <i32 7, i32 8, i32 9>, <30 x i32> <
    i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 2, i32 1, i32 0, i32 5, i32 4, i32 3, i32 2, i32 2, i32 1,
    i32 1, i32 2, i32 3, i32 4, i32 5, i32 2, i32 1, i32 0, i32 5, i32 4, i32 3, i32 2, i32 2, i32 1, i32 0>
  %d = uitofp i32 %i to double
  %byte = trunc i32 %i to i8
  %sum = call double @on_stack(<30 x i32> %words, double %d, i8 %byte, <3 x i32> %one)
  %whole = fptoui double %sum to i32
  br label %done
done:
  %word = phi i32 [ %i, %0 ], [ %whole, %calls ]
  call void @put(ptr addrspace(1) %out, i32 %word)
  ret void
}

define amdgpu_kernel void @memory(ptr addrspace(1) %out) {
  %byte = alloca i8, addrspace(5)
  %array = alloca [5 x i32], align 16, addrspace(5)
  %pair = alloca { i32, i64 }, addrspace(5)
  %i = call i32 @item()
  store i8 200, ptr addrspace(5) %byte
  store [5 x i32] [i32 2, i32 3, i32 5, i32 7, i32 11], ptr addrspace(5) %array
  %picked = call i32 @by_value(i32 %i, ptr addrspace(5) byval(i8) %byte, ptr addrspace(5) byval([5 x i32]) align 16 %array, i32 %i)
  %kept = load i32, ptr addrspace(5) %array
  call void @through_result(ptr addrspace(5) sret({ i32, i64 }) %pair, i32 %picked)
  %square = load i32, ptr addrspace(5) %pair
  %sum = add i32 %square, %picked
  %large = call [40 x i32] @large_result(i32 %sum)
  %last = extractvalue [40 x i32] %large, 39
  %word = add i32 %last, %kept
  call void @put(ptr addrspace(1) %out, i32 %word)
  ret void
}

define amdgpu_kernel void @scalars(ptr addrspace(1) %out) {
  %i = call i32 @item()
  %word = call i32 @uniform(<4 x i32> inreg poison, i32 inreg 12345, i32 %i, i64 inreg 123456789012, i16 inreg -3, <2 x i32> inreg <i32 1, i32 99>)
  call void @put(ptr addrspace(1) %out, i32 %word)
  ret void
}

define amdgpu_kernel void @registers(ptr addrspace(1) %out) {
  %i = call i32 @item()
  %x = mul i32 %i, 2654435761
  %byte = trunc i32 %x to i8
  %short = trunc i32 %x to i16
  %flag = trunc i32 %i to i1
  %odd = sext i32 %x to i48
  %shorts = insertelement <3 x i16> <i16 1, i16 2, i16 3>, i16 %short, i32 2
  %nibbles = bitcast i8 %byte to <2 x i4>
  %half = insertvalue { <3 x i16>, <2 x i4> } poison, <3 x i16> %shorts, 0
  %given = insertvalue { <3 x i16>, <2 x i4> } %half, <2 x i4> %nibbles, 1
  %all = call { <3 x i16>, i1, <2 x i4>, i48 } @narrow({ <3 x i16>, <2 x i4> } %given, i1 %flag, i48 %odd)
  %squares = extractvalue { <3 x i16>, i1, <2 x i4>, i48 } %all, 0
  %other = extractvalue { <3 x i16>, i1, <2 x i4>, i48 } %all, 1
  %halved = extractvalue { <3 x i16>, i1, <2 x i4>, i48 } %all, 2
  %shifted = extractvalue { <3 x i16>, i1, <2 x i4>, i48 } %all, 3
  %joined = bitcast <3 x i16> %squares to i48
  %top = lshr i48 %joined, 16
  %chosen = select i1 %other, i48 %top, i48 %shifted
  %low = trunc i48 %chosen to i32
  %both = bitcast <2 x i4> %halved to i8
  %tripled = call signext i8 @extended(i8 zeroext %both)
  %wide = sext i8 %tripled to i32
  %word = xor i32 %low, %wide
  call void @put(ptr addrspace(1) %out, i32 %word)
  ret void
}

define amdgpu_kernel void @flat(ptr addrspace(1) %out) {
  %own = alloca i32, addrspace(5)
  %i = call i32 @item()
  %shared = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  %global = getelementptr i32, ptr addrspace(1) %out, i32 %i
  %a = addrspacecast ptr addrspace(5) %own to ptr
  %b = addrspacecast ptr addrspace(3) %shared to ptr
  %c = addrspacecast ptr addrspace(1) %global to ptr
  %third = urem i32 %i, 3
  %is_a = icmp eq i32 %third, 0
  %is_b = icmp eq i32 %third, 1
  %either = select i1 %is_b, ptr %b, ptr %c
  %pointer = select i1 %is_a, ptr %a, ptr %either
  store i32 %i, ptr %pointer
  %old = call i32 @anywhere(ptr %pointer)
  %new = load i32, ptr %pointer
  %word = add i32 %old, %new
  call void @put(ptr addrspace(1) %out, i32 %word)
  ret void
}

define amdgpu_kernel void @launch(ptr addrspace(1) %out) {
  %word = call i32 @place(i32 1000)
  call void @put(ptr addrspace(1) %out, i32 %word)
  ret void
}
