import java.io.File;
import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** For each truststore, keystore, host and port, prints whether the JDK accepts that peer as a server and as a client. */
public class TlsJudge {
  public static void main(String[] args) throws GeneralSecurityException, IOException {
    for (int i = 0; i < args.length; i += 4) {
      TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      factory.init(load(args[i]));
      X509TrustManager trust = (X509TrustManager) factory.getTrustManagers()[0];
      System.out.println(asServer(trust, args[i + 2], Integer.parseInt(args[i + 3])) + "," + asClient(trust, load(args[i + 1])));
    }
  }

  private static KeyStore load(String path) throws GeneralSecurityException, IOException {
    return KeyStore.getInstance(new File(path), "changeit".toCharArray());
  }

  private static boolean asServer(TrustManager trust, String host, int port) throws GeneralSecurityException, IOException {
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, new TrustManager[] {trust}, null);
    try (SSLSocket socket = (SSLSocket) context.getSocketFactory().createSocket(new Socket("127.0.0.1", port), host, port, true)) {
      SSLParameters parameters = socket.getSSLParameters();
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
      socket.setSSLParameters(parameters);
      socket.startHandshake();
      return true;
    } catch (SSLHandshakeException e) {
      return false;
    }
  }

  private static boolean asClient(X509TrustManager trust, KeyStore keystore) throws GeneralSecurityException {
    X509Certificate[] chain = Arrays.stream(keystore.getCertificateChain(keystore.aliases().nextElement())).toArray(X509Certificate[]::new);
    try {
      trust.checkClientTrusted(chain, "EC");
      return true;
    } catch (CertificateException e) {
      return false;
    }
  }
}
