// cuBLAS and cuDNN on f16 tensors, timed as the program of `einkorn build --main` times itself:
//     peer OPERATION RESULT.npy INPUT.npy [INPUT.npy]
#include <algorithm>
#include <chrono>
#include <cublas_v2.h>
#include <cudnn.h>
#include <functional>
#include <vector>

#include "npy.h"

#define CHECK(call)                               \
    do {                                          \
        if (int status = (call))                  \
            errx(1, "%s gave %d", #call, status); \
    } while (0)

static const float one = 1, zero = 0;

struct tensor : npy {
    void *device;
};

using work = std::function<void()>;

static void place(tensor &t)
{
    CHECK(cudaMalloc(&t.device, t.bytes));
    CHECK(cudaMemcpy(t.device, t.data, t.bytes, cudaMemcpyHostToDevice));
}

static void make_result(tensor &y, const std::vector<int> &shape)
{
    strcpy(y.code, "f2");
    y.rank = int(shape.size());
    std::copy(shape.begin(), shape.end(), y.shape);
    npy_allocate(&y);
    place(y);
}

// cuBLAS is column-major, so it computes the transpose, from the operands in the other order.
static work product(const tensor &a, const tensor &b, tensor &y, bool b_along_k)
{
    int m = a.shape[0], k = a.shape[1], n = b.shape[b_along_k ? 0 : 1];
    cublasHandle_t blas;

    make_result(y, {m, n});
    CHECK(cublasCreate(&blas));
    return [=] {
        CHECK(cublasGemmEx(blas, b_along_k ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one,
                           b.device, CUDA_R_16F, b.shape[1], a.device, CUDA_R_16F, k, &zero,
                           y.device, CUDA_R_16F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    };
}

// An image has its channels last. A matrix is a batch of single pixels.
static cudnnTensorDescriptor_t describe(const tensor &t)
{
    bool is_image = t.rank == 4;
    cudnnTensorDescriptor_t made;

    CHECK(cudnnCreateTensorDescriptor(&made));
    CHECK(cudnnSetTensor4dDescriptor(made, is_image ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                                     CUDNN_DATA_HALF, t.shape[0], t.shape[t.rank - 1],
                                     is_image ? t.shape[1] : 1, is_image ? t.shape[2] : 1));
    return made;
}

static cudnnHandle_t open_cudnn()
{
    cudnnHandle_t dnn;

    CHECK(cudnnCreate(&dnn));
    return dnn;
}

// 3 x 3 with a padding of 1, by the fastest algorithm that cuDNN finds.
static work convolution(const tensor &x, const tensor &w, tensor &y)
{
    make_result(y, {x.shape[0], x.shape[1], x.shape[2], w.shape[0]});

    cudnnHandle_t dnn = open_cudnn();
    cudnnTensorDescriptor_t from = describe(x), to = describe(y);
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t how;
    cudnnConvolutionFwdAlgoPerf_t best;
    void *workspace;
    int found;

    CHECK(cudnnCreateFilterDescriptor(&filter));
    CHECK(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, w.shape[0],
                                     w.shape[3], w.shape[1], w.shape[2]));
    CHECK(cudnnCreateConvolutionDescriptor(&how));
    CHECK(cudnnSetConvolution2dDescriptor(how, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                          CUDNN_DATA_FLOAT));
    CHECK(cudnnSetConvolutionMathType(how, CUDNN_TENSOR_OP_MATH));
    CHECK(cudnnFindConvolutionForwardAlgorithm(dnn, from, filter, how, to, 1, &found, &best));
    CHECK(best.status);
    CHECK(cudnnSetConvolutionMathType(how, best.mathType));
    CHECK(cudaMalloc(&workspace, best.memory + 1));
    return [=] {
        CHECK(cudnnConvolutionForward(dnn, &one, from, x.device, filter, w.device, how, best.algo,
                                      workspace, best.memory, &zero, to, y.device));
    };
}

static work softmax(const tensor &x, tensor &y)
{
    cudnnHandle_t dnn = open_cudnn();
    cudnnTensorDescriptor_t rows = describe(x);

    make_result(y, {x.shape[0], x.shape[1]});
    return [=] {
        CHECK(cudnnSoftmaxForward(dnn, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_INSTANCE, &one,
                                  rows, x.device, &zero, rows, y.device));
    };
}

static work addition(const tensor &a, const tensor &b, tensor &y)
{
    cudnnHandle_t dnn = open_cudnn();
    cudnnTensorDescriptor_t rows = describe(a);
    cudnnOpTensorDescriptor_t add;

    make_result(y, {a.shape[0], a.shape[1]});
    CHECK(cudnnCreateOpTensorDescriptor(&add));
    CHECK(cudnnSetOpTensorDescriptor(add, CUDNN_OP_TENSOR_ADD, CUDNN_DATA_FLOAT,
                                     CUDNN_PROPAGATE_NAN));
    return [=] {
        CHECK(cudnnOpTensor(dnn, add, &one, rows, a.device, &one, rows, b.device, &zero, rows,
                            y.device));
    };
}

// The most that a memory-bound kernel can hope for.
static work copying(const tensor &x, tensor &y)
{
    make_result(y, {x.shape[0], x.shape[1]});
    return [=] { CHECK(cudaMemcpyAsync(y.device, x.device, x.bytes, cudaMemcpyDeviceToDevice)); };
}

static work prepare(const char *operation, const tensor &a, const tensor &b, tensor &y)
{
    auto is = [=](const char *name) { return strcmp(operation, name) == 0; };

    if (is("matmul") || is("linear"))
        return product(a, b, y, is("linear"));
    if (is("convolution"))
        return convolution(a, b, y);
    if (is("softmax"))
        return softmax(a, y);
    if (is("add"))
        return addition(a, b, y);
    if (is("copy"))
        return copying(a, y);
    errx(2, "no operation is called '%s'", operation);
}

static double milliseconds(const work &run)
{
    auto start = std::chrono::steady_clock::now();

    run();
    CHECK(cudaDeviceSynchronize());
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
}

int main(int count, char **words)
{
    const int runs = 100;
    tensor inputs[2] = {}, y = {};

    if (count != 4 && count != 5)
        errx(2, "usage: peer OPERATION RESULT.npy INPUT.npy [INPUT.npy]");
    for (int i = 3; i < count; i++) {
        static_cast<npy &>(inputs[i - 3]) = npy_read(words[i]);
        place(inputs[i - 3]);
    }

    work run = prepare(words[1], inputs[0], inputs[1], y);
    double fastest = milliseconds(run);

    for (int i = 1; i < runs; i++)
        fastest = std::min(fastest, milliseconds(run));
    CHECK(cudaMemcpy(y.data, y.device, y.bytes, cudaMemcpyDeviceToHost));
    npy_write(words[2], &y);
    printf("%.3f ms, the fastest of %d runs\n", fastest, runs);
    return 0;
}
