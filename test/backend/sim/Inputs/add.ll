; values[i] += small + large, with parameters that need padding.
define amdgpu_kernel void @add(ptr addrspace(1) %values, i32 %small, i64 %large) #0 {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr [4 x i64], ptr addrspace(1) %values, i32 %group, i32 %item
  %wide = sext i32 %small to i64
  %amount = add i64 %wide, %large
  %old = load i64, ptr addrspace(1) %place
  %new = add i64 %old, %amount
  store i64 %new, ptr addrspace(1) %place
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,4" }
