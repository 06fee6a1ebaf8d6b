; Kernels that go wrong, some only for certain arguments.

@tile = internal addrspace(3) global [128 x i32] poison, align 16
@next = internal addrspace(3) global [128 x i32] poison, align 16
@table = internal addrspace(4) constant [4 x i32] [i32 2, i32 3, i32 5, i32 7]

; to[i] = from[i + shift]
define amdgpu_kernel void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from, i64 %shift) #0 {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 128
  %i = add i32 %first, %item
  %shifted = getelementptr i8, ptr addrspace(1) %from, i64 %shift
  %source = getelementptr i32, ptr addrspace(1) %shifted, i32 %i
  %target = getelementptr i32, ptr addrspace(1) %to, i32 %i
  %value = load i32, ptr addrspace(1) %source, align 4
  store i32 %value, ptr addrspace(1) %target, align 4
  ret void
}

; The pointer's origin is known only as the kernel runs.
define amdgpu_kernel void @either(ptr addrspace(1) %a, ptr addrspace(1) %b, i64 %index) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %item to i1
  %base = select i1 %odd, ptr addrspace(1) %b, ptr addrspace(1) %a
  %target = getelementptr i32, ptr addrspace(1) %base, i64 %index
  store i32 1, ptr addrspace(1) %target
  ret void
}

; Each item writes its word of LDS, reads that of item ^ partner, and writes its own again.
; Bits 0 and 1 of `barriers` keep the two barriers between these; bit 2 adds wave barriers.
define amdgpu_kernel void @exchange(ptr addrspace(1) %out, i32 %partner, i32 %barriers) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %other = xor i32 %item, %partner
  %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %item
  %theirs = getelementptr i32, ptr addrspace(3) @tile, i32 %other
  %neighbour = getelementptr i32, ptr addrspace(3) @next, i32 %item
  %bits = trunc i32 %barriers to i3
  %flags = bitcast i3 %bits to <3 x i1>
  %before = extractelement <3 x i1> %flags, i32 0
  %after = extractelement <3 x i1> %flags, i32 1
  %within = extractelement <3 x i1> %flags, i32 2
  store i32 %item, ptr addrspace(3) %mine
  store i32 0, ptr addrspace(3) %neighbour
  br i1 %within, label %wave, label %first
wave:
  call void @llvm.amdgcn.wave.barrier()
  br label %first
first:
  br i1 %before, label %wait, label %read
wait:
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br label %read
read:
  %value = load i32, ptr addrspace(3) %theirs
  %target = getelementptr i32, ptr addrspace(1) %out, i32 %item
  store i32 %value, ptr addrspace(1) %target
  br i1 %after, label %wait_again, label %write
wait_again:
  call void @llvm.amdgcn.s.barrier()
  br label %write
write:
  store i32 -1, ptr addrspace(3) %mine
  ret void
}

; Every item writes item * scale to one word.
define amdgpu_kernel void @crowd(i32 %scale) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %value = mul i32 %item, %scale
  store i32 %value, ptr addrspace(3) @tile
  ret void
}

; Only the first workgroup writes all of the word that each of them reads.
define amdgpu_kernel void @stale(ptr addrspace(1) %out) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %is_first = icmp eq i32 %group, 0
  store i16 1, ptr addrspace(3) @tile
  br i1 %is_first, label %write, label %read
write:
  store i32 1, ptr addrspace(3) @tile
  br label %read
read:
  %value = load i32, ptr addrspace(3) @tile
  store i32 %value, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @some_wait(i32 %count) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %waits = icmp ult i32 %item, %count
  br i1 %waits, label %wait, label %done
wait:
  call void @llvm.amdgcn.s.barrier()
  br label %done
done:
  ret void
}

define amdgpu_kernel void @some_permute(ptr addrspace(1) %out) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %joins = icmp ult i32 %item, 5
  br i1 %joins, label %permute, label %done
permute:
  %value = call i32 @llvm.amdgcn.ds.bpermute(i32 0, i32 %item)
  store i32 %value, ptr addrspace(1) %out
  br label %done
done:
  call void @llvm.amdgcn.s.barrier()
  ret void
}

; out[0] = (table[i] << 30) / divisor, by way of a private array's element j.
define amdgpu_kernel void @small(ptr addrspace(1) %out, i32 %i, i32 %j, i32 %divisor) {
  %array = alloca [3 x i32], addrspace(5)
  %entry = getelementptr i32, ptr addrspace(4) @table, i32 %i
  %element = getelementptr i32, ptr addrspace(5) %array, i32 %j
  %prime = load i32, ptr addrspace(4) %entry
  store volatile i32 %prime, ptr addrspace(5) %element
  %again = load volatile i32, ptr addrspace(5) %element
  %high = shl i32 %again, 30
  %quotient = sdiv i32 %high, %divisor
  store i32 %quotient, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @scribble(ptr addrspace(1) readonly %in) {
  store i32 0, ptr addrspace(1) %in
  ret void
}

define amdgpu_kernel void @traps() {
  call void @llvm.trap()
  unreachable
}

define amdgpu_kernel void @clock(ptr addrspace(1) %out) {
  %time = call i64 @llvm.amdgcn.s.memtime()
  store i64 %time, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @assembly() {
  call void asm sideeffect "s_nop 0", ""()
  ret void
}

define amdgpu_kernel void @flat(ptr %out) {
  store i32 0, ptr %out
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,128" }
