@tile = internal addrspace(3) global [1024 x i8] poison, align 16

; Each thread copies 16 bytes, of which `bytes` are read, and then reads those of thread ^ `other`.
; Bit 0 of `steps` commits the group, bit 1 waits for all groups, bit 2 for all but one, and bit 3
; is a barrier.
define ptx_kernel void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from, i32 %bytes, i32 %other,
                             i32 %steps) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %source = getelementptr <4 x i32>, ptr addrspace(1) %from, i32 %id
  %mine = getelementptr <4 x i32>, ptr addrspace(3) @tile, i32 %id
  call void @llvm.nvvm.cp.async.cg.shared.global.16.s(ptr addrspace(3) %mine, ptr addrspace(1) %source, i32 %bytes)
  %low = trunc i32 %steps to i4
  %bits = bitcast i4 %low to <4 x i1>
  %commits = extractelement <4 x i1> %bits, i32 0
  br i1 %commits, label %commit, label %committed
commit:
  call void @llvm.nvvm.cp.async.commit.group()
  br label %committed
committed:
  %waits = extractelement <4 x i1> %bits, i32 1
  br i1 %waits, label %wait, label %waited
wait:
  call void @llvm.nvvm.cp.async.wait.group(i32 0)
  br label %waited
waited:
  %glances = extractelement <4 x i1> %bits, i32 2
  br i1 %glances, label %glance, label %glanced
glance:
  call void @llvm.nvvm.cp.async.wait.group(i32 1)
  br label %glanced
glanced:
  %meets = extractelement <4 x i1> %bits, i32 3
  br i1 %meets, label %meet, label %read
meet:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %read
read:
  %partner = xor i32 %id, %other
  %theirs = getelementptr <4 x i32>, ptr addrspace(3) @tile, i32 %partner
  %value = load <4 x i32>, ptr addrspace(3) %theirs, align 16
  %result = getelementptr <4 x i32>, ptr addrspace(1) %to, i32 %id
  store <4 x i32> %value, ptr addrspace(1) %result, align 16
  ret void
}

; Lane l writes row l of the matrices and points to it. It gives what both kinds of load deal it.
define ptx_kernel void @deal(ptr addrspace(1) %to, ptr addrspace(1) %from) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %source = getelementptr <4 x i32>, ptr addrspace(1) %from, i32 %id
  %row = load <4 x i32>, ptr addrspace(1) %source, align 16
  %mine = getelementptr <4 x i32>, ptr addrspace(3) @tile, i32 %id
  store <4 x i32> %row, ptr addrspace(3) %mine, align 16
  %plain = call { i32, i32, i32, i32 } @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16.p3(ptr addrspace(3) %mine)
  %turned = call { i32, i32, i32, i32 } @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3(ptr addrspace(3) %mine)
  %first = getelementptr [2 x <4 x i32>], ptr addrspace(1) %to, i32 %id, i32 0
  %second = getelementptr [2 x <4 x i32>], ptr addrspace(1) %to, i32 %id, i32 1
  store { i32, i32, i32, i32 } %plain, ptr addrspace(1) %first
  store { i32, i32, i32, i32 } %turned, ptr addrspace(1) %second
  ret void
}
