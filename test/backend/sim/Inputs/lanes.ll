; Kernels that are right, for waves of either size.

@partials = internal addrspace(3) global [4 x float] poison

; Each work-item writes its lane at the place that its six ids name.
define amdgpu_kernel void @ids(ptr addrspace(1) %out) {
  %gx = call i32 @llvm.amdgcn.workgroup.id.x()
  %gy = call i32 @llvm.amdgcn.workgroup.id.y()
  %gz = call i32 @llvm.amdgcn.workgroup.id.z()
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %target = getelementptr [3 x [4 x [3 x [5 x [7 x i32]]]]], ptr addrspace(1) %out,
                          i32 %gz, i32 %gy, i32 %gx, i32 %z, i32 %y, i32 %x
  store i32 %lane, ptr addrspace(1) %target
  ret void
}

; Each lane writes what four wave operations make of the wave's values. One block has two stops.
define amdgpu_kernel void @exchange(ptr addrspace(1) %values, ptr addrspace(1) %out) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %source = getelementptr i32, ptr addrspace(1) %values, i32 %item
  %value = load i32, ptr addrspace(1) %source
  %address = shl i32 %value, 2
  %odd = trunc i32 %value to i1
  %permuted = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %value)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %ninth = call i32 @llvm.amdgcn.readlane(i32 %permuted, i32 9)
  %mixed = add i32 %value, %ninth
  %first = call i32 @llvm.amdgcn.readfirstlane(i32 %mixed)
  call void @llvm.amdgcn.s.setprio(i16 1)
  %votes = call i64 @llvm.amdgcn.ballot(i1 %odd)
  %count = call i64 @llvm.ctpop(i64 %votes)
  %odds = trunc i64 %count to i32
  %one = insertelement <4 x i32> poison, i32 %permuted, i32 0
  %two = insertelement <4 x i32> %one, i32 %ninth, i32 1
  %three = insertelement <4 x i32> %two, i32 %first, i32 2
  %four = insertelement <4 x i32> %three, i32 %odds, i32 3
  %target = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %item
  store <4 x i32> %four, ptr addrspace(1) %target
  ret void
}

; Sums each row of 128 floats. The loop is one block, and its phis cross a stop.
define amdgpu_kernel void @sum(ptr addrspace(1) %rows, ptr addrspace(1) %sums) {
start:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %source = getelementptr [128 x float], ptr addrspace(1) %rows, i32 %group, i32 %item
  %value = load float, ptr addrspace(1) %source
  br label %butterfly
butterfly:
  %partial = phi float [%value, %start], [%wider, %butterfly]
  %distance = phi i32 [16, %start], [%half, %butterfly]
  %partner = xor i32 %item, %distance
  %address = shl i32 %partner, 2
  %bits = bitcast float %partial to i32
  %theirs = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %bits)
  %other = bitcast i32 %theirs to float
  %wider = fadd float %partial, %other
  %half = lshr i32 %distance, 1
  %done = icmp eq i32 %half, 0
  br i1 %done, label %share, label %butterfly
share:
  %quarter = lshr i32 %item, 5
  %slot = getelementptr float, ptr addrspace(3) @partials, i32 %quarter
  store float %wider, ptr addrspace(3) %slot
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %all = load <4 x float>, ptr addrspace(3) @partials, align 4
  %total = call float @llvm.vector.reduce.fadd(float 0.0, <4 x float> %all)
  %target = getelementptr float, ptr addrspace(1) %sums, i32 %group
  store float %total, ptr addrspace(1) %target
  ret void
}

; Adds `count` floats in reverse, four to a lane. Masked elements lie out of bounds.
define amdgpu_kernel void @reverse(ptr addrspace(1) %from, ptr addrspace(1) %to, i32 %count) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = shl i32 %item, 2
  %left = sub i32 %count, %first
  %seed = insertelement <4 x i32> poison, i32 %left, i32 0
  %lefts = shufflevector <4 x i32> %seed, <4 x i32> poison, <4 x i32> zeroinitializer
  %indices = sub <4 x i32> %lefts, <i32 1, i32 2, i32 3, i32 4>
  %mask = icmp sge <4 x i32> %indices, zeroinitializer
  %sources = getelementptr float, ptr addrspace(1) %from, <4 x i32> %indices
  %target = getelementptr float, ptr addrspace(1) %to, i32 %first
  %values = call <4 x float> @llvm.masked.gather(<4 x ptr addrspace(1)> align 4 %sources,
                                                 <4 x i1> %mask, <4 x float> poison)
  %old = call <4 x float> @llvm.masked.load(ptr addrspace(1) align 4 %target, <4 x i1> %mask,
                                            <4 x float> poison)
  %new = fadd <4 x float> %old, %values
  call void @llvm.masked.store(<4 x float> %new, ptr addrspace(1) align 4 %target, <4 x i1> %mask)
  ret void
}

; Writes nine functions of the first float.
define amdgpu_kernel void @scalars(ptr addrspace(1) %values) {
  %x = load float, ptr addrspace(1) %values
  %rcp = call float @llvm.amdgcn.rcp(float %x)
  %rsq = call float @llvm.amdgcn.rsq(float %x)
  %sqrt = call float @llvm.amdgcn.sqrt(float %x)
  %exp2 = call float @llvm.amdgcn.exp2(float %x)
  %log2 = call float @llvm.amdgcn.log(float %x)
  %sin = call float @llvm.amdgcn.sin(float %x)
  %cos = call float @llvm.amdgcn.cos(float %x)
  %exp = call float @llvm.exp(float %x)
  %narrow = fptrunc float %x to bfloat
  %rounded = fpext bfloat %narrow to float
  %v0 = insertelement <9 x float> poison, float %rcp, i32 0
  %v1 = insertelement <9 x float> %v0, float %rsq, i32 1
  %v2 = insertelement <9 x float> %v1, float %sqrt, i32 2
  %v3 = insertelement <9 x float> %v2, float %exp2, i32 3
  %v4 = insertelement <9 x float> %v3, float %log2, i32 4
  %v5 = insertelement <9 x float> %v4, float %sin, i32 5
  %v6 = insertelement <9 x float> %v5, float %cos, i32 6
  %v7 = insertelement <9 x float> %v6, float %exp, i32 7
  %v8 = insertelement <9 x float> %v7, float %rounded, i32 8
  store <9 x float> %v8, ptr addrspace(1) %values, align 4
  ret void
}

define amdgpu_kernel void @bytes(ptr addrspace(1) %out, i32 %selectors) {
  %picked = call i32 @llvm.amdgcn.perm(i32 u0x87060504, i32 u0x03020100, i32 %selectors)
  store i32 %picked, ptr addrspace(1) %out
  ret void
}
