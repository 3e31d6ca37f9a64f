; A function for each part of LLVM's calling convention. callers.ll calls them.

@squares = internal addrspace(4) constant [8 x i32] [i32 0, i32 1, i32 4, i32 9, i32 16, i32 25, i32 36, i32 49]

; The double straddles the last register and the stack. Picking from the vector takes many registers.
define double @on_stack(<30 x i32> %words, double %d, i8 %byte, <3 x i32> %more) {
  %array = alloca <30 x i32>, align 4, addrspace(5)
  store <30 x i32> %words, ptr addrspace(5) %array, align 4
  %last = extractelement <3 x i32> %more, i32 2
  %index = urem i32 %last, 30
  %at = getelementptr i32, ptr addrspace(5) %array, i32 %index
  %picked = load i32, ptr addrspace(5) %at
  %small = icmp ult i8 %byte, 9
  br i1 %small, label %early, label %late
early:
  ret double %d
late:
  %wide = uitofp i32 %picked to double
  %sum = fadd double %wide, %d
  ret double %sum
}

define i32 @by_value(i32 %before, ptr addrspace(5) byval(i8) %byte, ptr addrspace(5) byval([5 x i32]) align 16 %array, i32 %after) {
  %index = urem i32 %before, 5
  %at = getelementptr i32, ptr addrspace(5) %array, i32 %index
  %picked = load i32, ptr addrspace(5) %at
  store i32 0, ptr addrspace(5) %array
  %narrow = load i8, ptr addrspace(5) %byte
  %wide = zext i8 %narrow to i32
  %product = mul i32 %picked, %after
  %sum = add i32 %product, %wide
  ret i32 %sum
}

define void @through_result(ptr addrspace(5) sret({ i32, i64 }) %result, i32 %x) {
  %index = and i32 %x, 7
  %at = getelementptr i32, ptr addrspace(4) @squares, i32 %index
  %square = load i32, ptr addrspace(4) %at
  %pair = insertvalue { i32, i64 } { i32 0, i64 77 }, i32 %square, 0
  store { i32, i64 } %pair, ptr addrspace(5) %result
  ret void
}

define [40 x i32] @large_result(i32 %x) {
  %first = insertvalue [40 x i32] zeroinitializer, i32 %x, 1
  %twice = add i32 %x, %x
  %both = insertvalue [40 x i32] %first, i32 %twice, 39
  ret [40 x i32] %both
}

define i32 @uniform(i32 inreg %factor, i32 %x, i64 inreg %wide, i16 inreg %short, <2 x i32> inreg %pair) {
  %high = lshr i64 %wide, 32
  %top = trunc i64 %high to i32
  %signed = sext i16 %short to i32
  %last = extractelement <2 x i32> %pair, i32 1
  %product = mul i32 %factor, %x
  %one = add i32 %product, %top
  %two = xor i32 %one, %signed
  %three = sub i32 %two, %last
  ret i32 %three
}

define { <3 x i16>, i1, <2 x i4>, i48 } @narrow({ <3 x i16>, <2 x i4> } %given, i1 %flag, i48 %odd) {
  %shorts = extractvalue { <3 x i16>, <2 x i4> } %given, 0
  %nibbles = extractvalue { <3 x i16>, <2 x i4> } %given, 1
  %squares = mul <3 x i16> %shorts, %shorts
  %halved = ashr <2 x i4> %nibbles, <i4 1, i4 1>
  %other = xor i1 %flag, true
  %shifted = lshr i48 %odd, 20
  %a = insertvalue { <3 x i16>, i1, <2 x i4>, i48 } poison, <3 x i16> %squares, 0
  %b = insertvalue { <3 x i16>, i1, <2 x i4>, i48 } %a, i1 %other, 1
  %c = insertvalue { <3 x i16>, i1, <2 x i4>, i48 } %b, <2 x i4> %halved, 2
  %d = insertvalue { <3 x i16>, i1, <2 x i4>, i48 } %c, i48 %shifted, 3
  ret { <3 x i16>, i1, <2 x i4>, i48 } %d
}

define signext i8 @extended(i8 zeroext %x) {
  %tripled = mul i8 %x, 3
  ret i8 %tripled
}

define i32 @anywhere(ptr %pointer) {
  %old = load i32, ptr %pointer
  %new = add i32 %old, 1000
  store i32 %new, ptr %pointer
  %is_shared = call i1 @llvm.amdgcn.is.shared(ptr %pointer)
  %result = select i1 %is_shared, i32 7, i32 %old
  ret i32 %result
}

define i32 @place(i32 %scale) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %group = call i32 @llvm.amdgcn.workgroup.id.y()
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %at = getelementptr i8, ptr addrspace(4) %hidden, i64 12
  %short = load i16, ptr addrspace(4) %at
  %width = zext i16 %short to i32
  %row = mul i32 %y, %width
  %item = add i32 %row, %x
  %start = mul i32 %group, %scale
  %result = add i32 %start, %item
  ret i32 %result
}
